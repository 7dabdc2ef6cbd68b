"""Stores personas and brains. Nothing that an agent already has is written over."""

from datetime import datetime

from brain.commits import chain, files, format
from brain.documents import disk, tracking, writing
from brain.documents.home import check_present
from brain.documents.revisions import Credit
from brain.models import Commit, Document, Proposal, Revision
from brain.review.proposals import propose
from brain.soul.targets import Target
from soulsite.core.errors import Refusal
from soulsite.core.models import Agent
from soulsite.core.text.encoding import storable
from soulsite.transfer.models import Made
from soulsite.transfer.parsing.parsed import Brain, PersonaFile, digest
from soulsite.transfer.storing.ledger import Ledger

SECOND_BRAIN = "The agent has a brain of its own. Import these commits into a new agent."
_CARD = "card:"


def has_character_card(agent: Agent) -> bool:
    return Made.objects.exclude(key="").filter(job__agent=agent, key__startswith=_CARD).exists()


def is_taken(target: Target) -> bool:
    current = target.current
    is_there = current.has_text or bool(current.problem)
    return is_there and target.document.scope != Document.Scope.BUILT_IN


def keep_persona(ledger: Ledger, persona: PersonaFile) -> None:
    agent, target = ledger.agent, Target(ledger.agent, persona.file_name)
    text = target.clean(persona.text)
    key = _CARD * persona.is_card + digest(persona.file_name, text)
    is_current = target.current.has_text and digest(target.current.text) == digest(text)
    if is_current or Made.objects.exclude(key="").filter(job__agent=agent, key=key).exists():
        ledger.had()
        return
    # A SOUL.md that was passed over as invalid is still somebody's text.
    home = tracking.workspace_file(agent, persona.file_name or "SOUL.md")
    if is_taken(target) or home.current.text.strip():
        title = f"{target} from {persona.where}".removeprefix("the ")
        proposal = propose(
            target,
            text,
            title=title[0].upper() + title[1:],
            origin=Proposal.Origin.IMPORT,
            author=ledger.job.started_by,
        )
        ledger.made(proposal, "proposals", key)
    else:
        credit = Credit(Revision.Kind.SAVE, ledger.job.started_by, f"Imported {persona.where}")
        ledger.made(writing.write(home, text, credit), "personas", key)


def known_commits(agent: Agent) -> set[tuple[str, datetime]]:
    return set(agent.commits.values_list("hash", "at"))


def keep_brain(ledger: Ledger, brain: Brain) -> None:
    agent, known = ledger.agent, known_commits(ledger.agent)
    new = [e for e in brain.commits if (e["hash"], format.time_of(e)) not in known]
    # Two unrelated chains would be mixed, and the mix written to the agent's files.
    if known and len(new) == len(brain.commits) and not _is_in_log(agent, brain):
        raise Refusal(SECOND_BRAIN)
    ledger.had(len(brain.commits) - len(new) or bool(known))
    for entry in new:
        ledger.made(chain.extend(agent, entry, by=ledger.by), "commits")
    notes = storable(brain.frontal_lobe)
    # The notes can be edited by hand, without a commit.
    if (
        (new or not known)
        and notes.strip()
        and notes != chain.state_after(chain.last(agent)).frontal_lobe
    ):
        commit = chain.append(agent, Commit.Type.FRONTAL_LOBE, notes, "Imported", by=ledger.by)
        ledger.made(commit, "commits")
    # It may be the only record of emotions that OpenAlice dropped from commit.json.
    if brain.emotion_log and not (log := disk.read(agent.home / files.EMOTION_LOG)).digest:
        check_present(agent)
        disk.write_bytes(log, brain.emotion_log.encode())


def _is_in_log(agent: Agent, brain: Brain) -> bool:
    """Has a brain without commits been imported before?"""
    earlier = (commit.frontal_lobe for commit in agent.commits.iterator())
    return not brain.commits and storable(brain.frontal_lobe) in {"", *earlier}
