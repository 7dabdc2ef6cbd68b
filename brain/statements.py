"""Brain's part in Forget and Erase: where its files and notes state a thing, and their history."""

from typing import Any

from django.db.models import F, QuerySet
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
            f"{url_for(agent, 'brain:soul')}?file={document.name}",
        )
        for document in tracking.workspace(agent)
    ]
    notes = log.state_after(log.head(agent)).frontal_lobe
    texts.append(("The frontal lobe", notes, url_for(agent, "brain:state")))
    earlier = dict.fromkeys(commit.frontal_lobe for commit in log.commits(agent)[:500])
    if not claims.first_in(notes):
        texts.append(("The brain's commits", "\n".join(earlier), url_for(agent, "brain:commits")))
    return [Place(name, said, url) for name, text, url in texts if (said := claims.first_in(text))]


@receiver(erasing)
def _erase(agent: Agent, claims: Claims, learnings: QuerySet[Learning], **kwargs: Any) -> None:
    """A file's present text is its owner's to change. Its history is ours."""
    hunks = Hunk.objects.filter(proposal__agent=agent)
    hunks.filter(learnings__in=learnings).exclude(state=Hunk.State.APPLIED).delete()
    hunks.filter(pk__in=[h.pk for h in hunks if claims.first_in(f"{h.old}\n{h.new}")]).delete()
    agent.proposals.filter(hunks=None, revisions=None).delete()
    past = Revision.objects.filter(document__agent=agent).exclude(document__head=F("pk"))
    for revision in past.iterator() if claims.all else ():
        # Line for line, so that the credit for the other lines stays right.
        lines = [ERASED if claims.first_in(line) else line for line in revision.text.split("\n")]
        if (text := "\n".join(lines)) != revision.text:
            past.filter(pk=revision.pk).update(text=text, was_approved=None)
