"""Keeps what a person has taken back out of a pass's memories, sentence by sentence."""

from collections.abc import Iterator, Sequence

from memory import taken_back
from memory.distil.draft import Draft
from memory.erasing import markers
from memory.models import Memory
from memory.text import claims
from memory.text.claims import Sentence


def without_erased(cell: Memory, drafts: Sequence[Draft]) -> list[Draft]:
    def gist(sentence: Sentence) -> str:
        return markers.of_gist(cell.person.name, sentence)

    def signs() -> Iterator[str]:
        for draft in drafts:
            yield markers.of_wording(draft.text)
            yield from map(gist, claims.read(draft.text))

    if not (erased := markers.among(cell.agent_id, signs())):
        return list(drafts)
    return [
        draft.only(kept)
        for draft in drafts
        if markers.of_wording(draft.text) not in erased
        and (kept := [s for s in claims.read(draft.text) if gist(s) not in erased])
    ]


def divided(cell: Memory, draft: Draft, gone: taken_back.Statements) -> list[Draft]:
    """Each sentence that was forgotten or edited away becomes a draft of its own."""
    said = claims.read(draft.text)
    old = [s for s in said if len(said) > 1 and gone.repeated_by(cell, claims.write([s]))]
    if not old:
        return [draft]
    parts = [[sentence for sentence in said if sentence not in old], *([one] for one in old)]
    return [draft.only(part) for part in parts if part]
