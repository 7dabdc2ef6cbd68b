"""Which revision wrote each line, and on what evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, groupby

from brain.models import Hunk, Revision
from soulsite.core.text import diffs


@dataclass(frozen=True)
class Stretch:
    """Lines in a row that one revision wrote, from one hunk if it was an approval."""

    revision: Revision
    hunk: Hunk | None
    lines: list[tuple[int, str]]


def authors_of(
    text: str, parent: Revision | None, sources: Iterable[Revision]
) -> list[tuple[int | None, int]]:
    """A new revision's `blame`. A line that moves, or returns from a source, keeps its author."""
    lines = diffs.whole_lines(text)
    authors: list[int | None] = [None] * len(lines)
    for source in chain([parent] if parent else [], sources):
        inherited = _inherited(source, lines)
        authors = [known or found for known, found in zip(authors, inherited, strict=True)]
        if all(authors):
            break
    return [(author, len(list(run))) for author, run in groupby(authors)]


def _inherited(source: Revision, lines: list[str]) -> list[int | None]:
    """For each line, its author in the source, if it is there."""
    old = diffs.whole_lines(source.text)
    authors: list[int | None] = [
        pk or source.pk for pk, count in source.blame for _ in range(count)
    ]
    changes = list(diffs.differences(old, lines))
    moved = {old[n]: authors[n] for was, _ in changes for n in range(was.start, was.stop)}
    for was, now in reversed(changes):
        authors[was] = [moved.get(line) if line.strip() else None for line in lines[now]]
    return authors


def blame(revision: Revision) -> list[Stretch]:
    ids = {author or revision.pk for author, _ in revision.blame}
    authors = Revision.objects.select_related("proposal__agent").defer("text", "blame").in_bulk(ids)
    applied = Hunk.objects.filter(proposal__revisions__in=ids, state=Hunk.State.APPLIED)
    hunks = {
        (hunk.proposal_id, line.strip()): hunk
        for hunk in applied.prefetch_related("learnings")
        for line in diffs.lines(hunk.new)
    }
    numbered = enumerate(diffs.lines(revision.text), 1)
    stretches: list[Stretch] = []
    for author_id, length in revision.blame:
        # A line's author is gone if it was another agent's revision, removed with that agent.
        author = authors.get(author_id or revision.pk, revision)
        for _, (number, line) in zip(range(length), numbered, strict=False):
            last = stretches[-1] if stretches and stretches[-1].revision == author else None
            hunk = hunks.get((author.proposal_id or 0, line.strip())) if line.strip() else None
            if last and (not line.strip() or last.hunk == hunk):
                last.lines.append((number, line.rstrip("\n")))
            elif last and not any(text.strip() for _, text in last.lines):
                stretches[-1] = Stretch(author, hunk, [*last.lines, (number, line.rstrip("\n"))])
            else:
                stretches.append(Stretch(author, hunk, [(number, line.rstrip("\n"))]))
    return stretches
