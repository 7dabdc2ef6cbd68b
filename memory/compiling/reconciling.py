"""Holds a new memory against the stored ones: it may repeat one, or correct some."""

from collections.abc import Container
from dataclasses import dataclass, field, replace

from django.db.models import F

from memory import cells, changes, counter, elsewhere
from memory.distil.draft import Draft
from memory.models import Author, Memory, Message, Person, Source
from memory.recall import alike
from memory.text import claims
from memory.text.claims import Claim, Claims, Sentence
from memory.text.corrections import Correction, admits_a_change
from memory.text.words import terms
from soulsite.jobs.models import Job


@dataclass(frozen=True)
class Outdated:
    memory: Memory
    belief: Claims
    rest: list[Sentence]
    restated_in: list[Message]


@dataclass(frozen=True)
class Finding:
    draft: Draft
    repeats: Memory | None = None
    corrects: list[Outdated] = field(default_factory=list)


def examine(person: Person, draft: Draft, *, is_stamped: bool) -> Finding:
    """Reads only, and outside any transaction."""
    personas = {line.speaker for line in draft.cites if line.is_persona}
    said = claims.read(draft.text)
    own = [sentence for sentence in said if sentence.speaker not in personas]
    spoken = " ".join(line.text for line in draft.cites if not line.is_persona)
    replaces = draft.replaces if admits_a_change(spoken) else ""
    # Only a person's own words can correct what is known about them.
    correction = Correction(own if spoken else [], [person.name], replaces if spoken else "")
    cues = [*correction.cues, *(Claim.of(sentence).terms for sentence in (own or said)[:1])]
    ids, _ = alike.holding(person.agent, person.pk, cues, claims.STATED_SHARE - 0.2)
    stored = person.memories.filter(pk__in=ids, state=Memory.State.ACTIVE, unusable="")
    known = list(stored.filter(rests_on=None).exclude(author=Author.RAW).order_by("pk"))

    corrects = [found for old in known if (found := _outdated(old, correction, draft))]
    if corrects:
        return Finding(replace(draft, text=f"{draft.text} {claims.CORRECTS}"), corrects=corrects)
    # An answer that comes with the person's words is news, unless it only acknowledges them.
    news = [s for s in said if s in own or len(terms(s.text)) > 5] or said
    news = [s for s in news if not s.text.endswith("?")]
    for old in known:
        # With a model in use an unstamped cell is not recalled, so it cannot stand in.
        can_stand_in = old.distilled_at or not is_stamped
        if can_stand_in and claims.says_nothing_new(news, claims.read(old.text)):
            return Finding(draft, repeats=old)
    return Finding(draft)


def _outdated(old: Memory, correction: Correction, draft: Draft) -> Outdated | None:
    said_at = max((line.said_at for line in draft.cites if line.said_at), default=None)
    believed_since = old.distilled_at if old.author == Author.PERSON else old.event_at
    if old.tier == Memory.Tier.DIARY or (said_at and believed_since and said_at < believed_since):
        return None
    return outdated_in(old, correction, {line.message_id for line in draft.cites})


def outdated_in(
    old: Memory, correction: Correction, correcting: Container[int | None]
) -> Outdated | None:
    """`correcting` are the messages that make the correction, and so may name the old belief."""
    outdated, rest = correction.divide(claims.read(old.text))
    if not outdated:
        return None
    belief = Claims(claims.write([clause]) for clause in outdated)
    stating = [m for m in elsewhere.find(old, belief).messages if m.pk not in correcting]
    return Outdated(old, belief, rest, stating)


def strengthen(memory: Memory, draft: Draft) -> bool:
    """Count a repeat. False if the memory has changed since it was examined."""
    current = Memory.objects.filter(pk=memory.pk, version=memory.version)
    if not current.exists():
        return False
    # The agent saying it again is no evidence.
    if own := [line for line in draft.cites if not line.is_persona]:
        current.update(repeats=F("repeats") + 1, change=counter.advance(memory.agent_id))
        cells.cite(memory, replace(draft, cites=own))
    return True


def supersede(outdated: Outdated, successor: Memory, job: Job | None = None) -> None:
    """Whatever else the old memory said goes on in a memory of its own."""
    old, belief = outdated.memory, outdated.belief
    if not Memory.objects.filter(pk=old.pk, version=old.version).exists():
        return
    cited = list(old.sources.filter(is_cited=True).select_related("message"))
    innocent = [s for s in cited if not belief.first_in(s.message.text)]
    if len(innocent) < len(cited):
        old.sources.filter(pk__in=[source.pk for source in innocent]).update(is_cited=False)
    if outdated.rest:
        _carry_on(old, outdated.rest, belief, innocent)
    changes.supersede(old, successor, outdated.restated_in, job)


def _carry_on(old: Memory, rest: list[Sentence], belief: Claims, sources: list[Source]) -> None:
    kept = ("agent_id", "person_id", "chat_id", "tier", "pinned", "is_shared", "is_dated")
    content = old.content() | {
        "text": claims.write(rest),
        "facts": [fact for fact in old.facts if not belief.first_in(claims.in_words(fact))],
        "foresight": [one for one in old.foresight if not belief.first_in(one["text"])],
    }
    remainder = Memory.objects.create(
        **{name: getattr(old, name) for name in kept},
        **content,
        origin_key=old.remainder_key,
        change=counter.advance(old.agent_id),
    )
    Source.objects.bulk_create(
        Source(memory=remainder, message_id=one.message_id, start=one.start, end=one.end)
        for one in sources
    )
