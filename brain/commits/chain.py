"""The stored chain: appending to it, and checking it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from brain.commits import format
from brain.commits.format import Entry
from brain.models import Commit
from soulsite.core.models import Agent
from soulsite.core.text import merging
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten

FIRST_EMOTION = "neutral"


@dataclass(frozen=True)
class State:
    frontal_lobe: str = ""
    emotion: str = FIRST_EMOTION

    def as_entry(self) -> Entry:
        return {"frontalLobe": self.frontal_lobe, "emotion": self.emotion}


def last(agent: Agent) -> Commit | None:
    return agent.commits.order_by("sequence").last()


def state_after(commit: Commit | None) -> State:
    return State(commit.frontal_lobe, commit.emotion) if commit else State()


def state_before(commit: Commit) -> State:
    return state_after(commit.agent.commits.filter(sequence=commit.sequence - 1).first())


@transaction.atomic
def append(
    agent: Agent,
    kind: Commit.Type,
    value: str,
    reason: str = "",
    *,
    by: str,
    at: datetime | None = None,
) -> Commit:
    """Set the frontal lobe, or set the emotion for a reason."""
    agent.lock()
    parent = last(agent)
    was = state_after(parent)
    if kind == Commit.Type.EMOTION:
        state, message = State(was.frontal_lobe, value), reason
    else:
        state, message = State(value, was.emotion), format.summary(value)
    parent_hash = parent.hash if parent else None
    entry = format.new_entry(
        kind.value, message, state.as_entry(), parent_hash, at or timezone.now()
    )
    commit = _row(agent, entry, parent, by, reason if kind == Commit.Type.FRONTAL_LOBE else "")
    commit.save()
    return commit


@transaction.atomic
def adopt(agent: Agent, entries: Sequence[Entry], *, by: str) -> None:
    """Append commits that another program made, exactly as they are."""
    agent.lock()
    rows, parent = [], (ours := last(agent))
    for entry in entries:
        parent = _row(agent, entry, parent, by)
        parent.is_adopted = True
        rows.append(parent)
    Commit.objects.bulk_create(rows, batch_size=500)
    if ours and rows and (forked_at := entries[0].get("parentHash")) != ours.hash:
        base = agent.commits.filter(hash=storable(str(forked_at)), sequence__lt=ours.sequence)
        if common := base.order_by("sequence").last():
            _carry_over(agent, *map(state_after, (common, ours, parent)))


@transaction.atomic
def extend(agent: Agent, entry: Entry, *, by: str, note: str = "") -> Commit:
    """Append a commit that was made elsewhere, and that this agent's own files lack."""
    agent.lock()
    commit = _row(agent, entry, last(agent), by, note)
    commit.save()
    return commit


def _carry_over(agent: Agent, base: State, ours: State, theirs: State) -> None:
    """The other program had not seen our latest commits. Keep what only we had changed."""
    reason, by = "Carried over commits that another program had not seen", "Soulsite"
    notes = merging.merge(base.frontal_lobe, ours.frontal_lobe, theirs.frontal_lobe)
    if notes is not None and notes != theirs.frontal_lobe:
        append(agent, Commit.Type.FRONTAL_LOBE, notes, reason, by=by)
    if theirs.emotion == base.emotion != ours.emotion:
        append(agent, Commit.Type.EMOTION, ours.emotion, reason, by=by)


def _row(agent: Agent, entry: Entry, parent: Commit | None, by: str, note: str = "") -> Commit:
    # Later versions of OpenAlice leave the emotion out.
    emotion = entry["stateAfter"].get("emotion") or state_after(parent).emotion
    return Commit(
        agent=agent,
        sequence=parent.sequence + 1 if parent else 1,
        hash=entry["hash"],
        type=entry["type"],
        at=format.time_of(entry),
        emotion=shorten(storable(emotion), 200),
        entry_text=format.entry_text(entry),
        author=by,
        note=note,
    )


def damage(agent: Agent) -> Iterator[tuple[Commit, str]]:
    """Each commit that does not verify, and how. The chain stays usable all the same."""
    parent_hash = None
    for commit in agent.commits.order_by("sequence").iterator(500):
        if not format.hash_holds(commit.entry):
            yield commit, "Its hash does not match its content."
        if (named := commit.entry.get("parentHash")) != parent_hash:
            named = shorten(storable(str(named or "none")), 64)
            yield commit, f"Its parent is {named}, but it follows {parent_hash or 'no commit'}."
        parent_hash = commit.hash
