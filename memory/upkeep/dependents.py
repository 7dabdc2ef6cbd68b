"""When a cell is edited, forgotten, superseded or restored, what rests on it follows at once."""

from typing import Any

from django.db.models import Q
from django.dispatch import receiver

from memory import changes, elsewhere
from memory.lines import LineReader
from memory.models import Author, Memory, Revision, Withheld
from memory.text import claims
from memory.text.claims import Claims
from memory.upkeep import diary, profile, rollups

# These leave what a memory says as true as it was.
_HARMLESS = {Revision.Action.DISTIL, Revision.Action.ARCHIVE, Revision.Action.REBUILD}


@receiver(changes.revised)
def _follow(memory: Memory, action: Revision.Action, **kwargs: Any) -> None:
    if action not in _HARMLESS:
        rebuild_around(memory)
    if action in {Revision.Action.FORGET, Revision.Action.EDIT}:
        _strike_quotations(memory)


def _strike_quotations(memory: Memory) -> None:
    """Take it out of the cells that quote its messages, and out of an edited diary entry."""
    is_message = memory.origin_key.startswith("message:")
    belief = Claims([memory.text]) if is_message else elsewhere.old_belief(memory)
    if not (belief.all or is_message):
        return
    withheld = memory.sources.filter(message__withheld=Withheld.ALWAYS).values("message")
    quoting = Q(sources__message__in=withheld, author__in=[Author.RAW, Author.RULES])
    ids = [
        *Memory.objects.filter(quoting).values_list("pk", flat=True),
        *memory.supports.filter(author=Author.PERSON).values_list("pk", flat=True),
    ]
    for other in Memory.objects.filter(pk__in=ids, state=Memory.State.ACTIVE).exclude(pk=memory.pk):
        if other.author == Author.RAW:
            text = "\n".join(filter(None, map(belief.removed_from, other.text.split("\n"))))
        else:
            said = claims.read(other.text)
            kept = [
                s
                for s in said
                if not (belief.stated_by(s.text) or (is_message and s.text in memory.text))
            ]
            text = other.text if len(kept) == len(said) else claims.write(kept)
        if text == other.text:
            continue
        content: dict[str, Any] = {
            "text": text,
            "facts": [fact for fact in other.facts if not belief.first_in(claims.in_words(fact))],
            "foresight": [plan for plan in other.foresight if not belief.first_in(plan["text"])],
        }
        gone: dict[str, Any] = {"state": Memory.State.SUPERSEDED}
        changes.revise(
            other,
            Revision.Action.REBUILD,
            by=f"the change to memory {memory.pk}",
            **(content if text else gone),
        )
        rebuild_around(other)


def rebuild_around(memory: Memory) -> None:
    had_profile = profile.current(memory.person_id)
    profile.drop_lines_on(memory)
    for promoted in memory.supports.filter(tier=Memory.Tier.LONG_TERM):
        rollups.withdraw(promoted)
    if memory.tier == Memory.Tier.CELL:
        reader = LineReader.for_agent(memory.agent)
        entries = memory.supports.filter(tier=Memory.Tier.DIARY)
        days = {one.event_at.astimezone(reader.zone).date() for one in (memory, *entries)}
        for entry in entries:
            # Written under another time zone, an entry may no longer be found by its day.
            if entry.origin_key not in map(diary.key_for, days):
                rollups.withdraw(entry)
        for day in days:
            if rollups.stored(memory.person, diary.key_for(day)):
                diary.write(memory.person, day, reader)
    if had_profile and memory.state == Memory.State.ACTIVE:
        profile.refresh_by_rules(memory.person)
