"""Brain's part in Forget and Erase: where its files and notes state a thing, and their history."""

from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from brain.commits import log
from brain.documents import tracking
from brain.models import Document, Hunk
from memory import elsewhere
from memory.elsewhere import Place
from memory.erasing.erase import erasing
from memory.models import Learning
from memory.text.claims import Claims
from memory.text.words import sentences
from soulsite.core.http import url_for
from soulsite.core.models import Agent

ERASED = "[erased]"


@receiver(elsewhere.looking)
def _places(agent: Agent, claims: Claims, **kwargs: Any) -> list[Place]:
    texts = [
        (str(document), document.current.text, url_for(agent, "brain:soul") + document.query)
        for document in (*tracking.all_of(agent), tracking.user_soul())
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

    _erase_history(Document.objects.filter(Q(agent=agent) | Q(scope=Document.Scope.USER)), claims)


def _erase_history(documents: QuerySet[Document], claims: Claims) -> None:
    for document in documents.select_related("head"):
        # Revert writes an approved text to the file, so that keeps the lines that the file has.
        present = set(document.current.text.split("\n"))
        for revision in document.revisions.iterator():
            spared = {"reason": set(), "was_approved": present}
            if revision.pk != document.head_id:
                spared["text"] = set()
            held = {name: text for name in spared if (text := getattr(revision, name))}
            kept = {name: _without(claims, text, spared[name]) for name, text in held.items()}
            if kept != held:
                document.revisions.filter(pk=revision.pk).update(**kept)
        # While an outside edit waits, the approved text is history too.
        if document.has_unreviewed_edit and document.approved_text:
            approved = _without(claims, document.approved_text, present)
            documents.filter(pk=document.pk).update(approved_text=approved)


def _without(claims: Claims, text: str, spared: set[str]) -> str:
    """Line for line, so that the credit for the other lines stays right."""

    def scrubbed(line: str) -> str:
        if line in spared or not claims.first_in(line):
            return line
        rest = " ".join(ERASED if claims.stated_by(s) else s for s in sentences(line))
        return ERASED if claims.first_in(rest) else rest

    return "\n".join(map(scrubbed, text.split("\n")))
