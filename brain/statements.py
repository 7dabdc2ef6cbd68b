"""Brain's part in Forget and Erase: where its files and notes state a thing, and their history."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from brain.commits import log
from brain.documents import tracking
from brain.models import Hunk, Revision
from memory import elsewhere
from memory.elsewhere import Place
from memory.erasing.erase import erasing
from memory.models import Learning
from memory.text.claims import Claims
from soulsite.core.http import url_for
from soulsite.core.models import Agent

ERASED = "[erased]"


@receiver(elsewhere.looking)
def _places(agent: Agent, claims: Claims, **kwargs: Any) -> list[Place]:
    texts = [
        (
            document.name,
            document.current.text,
            url_for(agent, "brain:soul") + document.query,
        )
        for document in tracking.all_of(agent)
    ]
    notes = log.state_after(log.head(agent)).frontal_lobe
    texts.append(("The frontal lobe", notes, url_for(agent, "brain:state")))
    commits = log.commits(agent)[:500]
    earlier = dict.fromkeys(commit.message for commit in commits)
    if not claims.first_in(notes):
        earlier |= dict.fromkeys(commit.frontal_lobe for commit in commits)
    texts.append(("The brain's commits", "\n".join(earlier), url_for(agent, "brain:commits")))
    return [Place(name, said, url) for name, text, url in texts if (said := claims.first_in(text))]


@receiver(erasing)
def _erase(agent: Agent, claims: Claims, learnings: QuerySet[Learning], **kwargs: Any) -> None:
    """A file's present text is its owner's to change. Its history is ours."""
    hunks = Hunk.objects.filter(proposal__agent=agent)
    hunks.filter(learnings__in=learnings).exclude(state=Hunk.State.APPLIED).delete()
    hunks.filter(pk__in=[h.pk for h in hunks if claims.first_in(f"{h.old}\n{h.new}")]).delete()
    agent.proposals.filter(hunks=None, revisions=None).delete()
    if not claims.all:
        return
    for pk, title in agent.proposals.values_list("pk", "title"):
        if claims.first_in(title):
            agent.proposals.filter(pk=pk).update(title=ERASED)

    def without(text: str) -> str:
        """Line for line, so that the credit for the other lines stays right."""
        return "\n".join(ERASED if claims.first_in(line) else line for line in text.split("\n"))

    heads = set(agent.documents.values_list("head", flat=True))
    revisions = Revision.objects.filter(document__agent=agent)
    for revision in revisions.iterator():
        names = ["reason", "was_approved", *["text"] * (revision.pk not in heads)]
        held = {name: text for name in names if (text := getattr(revision, name))}
        if (kept := {name: without(text) for name, text in held.items()}) != held:
            revisions.filter(pk=revision.pk).update(**kept)
    # While an outside edit waits, the approved text is history too.
    for document in agent.documents.filter(has_unreviewed_edit=True).exclude(approved_text=None):
        approved = without(document.approved_text or "")
        agent.documents.filter(pk=document.pk).update(approved_text=approved)
