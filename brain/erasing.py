"""Brain's part in Forget and Erase: where its files and notes state a thing, and their history."""

from typing import Any

from django.db.models import Q, QuerySet
from django.dispatch import receiver

from brain.commits import log
from brain.documents import tracking
from brain.models import Document, Hunk
from memory.beliefs import suggestions
from memory.beliefs.erase import erasing
from memory.beliefs.erase_scope import Scope
from memory.beliefs.suggestions import Place
from memory.models import Learning
from memory.text.wordings import Wordings
from memory.text.words import sentences
from soulsite.core.http import url_for
from soulsite.core.models import Agent

ERASED = "[erased]"
REVISIONS_READ = 200


@receiver(suggestions.looking)
def _places(agent: Agent, wordings: Wordings, **kwargs: Any) -> list[Place]:
    documents = [*tracking.all_of(agent), tracking.user_soul()]
    texts = [(str(d), d.current.text, url_for(agent, "brain:soul") + d.query) for d in documents]
    notes = log.state_after(log.head(agent)).frontal_lobe
    texts.append(("The frontal lobe", notes, url_for(agent, "brain:state")))
    commits = log.commits(agent)[:500]
    earlier = dict.fromkeys(commit.message for commit in commits)
    if not wordings.resembling(notes):
        earlier |= dict.fromkeys(commit.frontal_lobe for commit in commits)
    texts.append(("The brain's commits", "\n".join(earlier), url_for(agent, "brain:commits")))
    found = [
        Place(name, s, url) for name, text, url in texts for s in wordings.resembling(text)[:1]
    ]
    for document in documents:
        past = document.revisions.order_by("-pk").values_list("text", flat=True)[:REVISIONS_READ]
        lines = {n for text in past for n in text.split("\n")} - set(
            document.current.text.split("\n")
        )
        alike = wordings.resembling("\n".join(sorted(lines)))
        found += (Place(f"the history of {document}", one, is_history=True) for one in alike)
    return found


@receiver(erasing)
def _erase(scope: Scope, learnings: QuerySet[Learning], **kwargs: Any) -> None:
    """A file's present text is its owner's to change. Its history is ours."""
    agent, wordings = scope.person.agent, scope.wordings
    hunks = Hunk.objects.filter(proposal__agent=agent)
    hunks.filter(learnings__in=learnings).exclude(state=Hunk.State.APPLIED).delete()
    hunks.filter(pk__in=[h.pk for h in hunks if wordings.are_in(f"{h.old}\n{h.new}")]).delete()
    agent.proposals.filter(hunks=None, revisions=None).delete()
    if not wordings:
        return
    for pk, title in agent.proposals.values_list("pk", "title"):
        if wordings.are_in(title):
            agent.proposals.filter(pk=pk).update(title=ERASED)

    _erase_history(Document.objects.filter(Q(agent=agent) | Q(scope=Document.Scope.USER)), wordings)


def _erase_history(documents: QuerySet[Document], wordings: Wordings) -> None:
    for document in documents.select_related("head"):
        # Revert writes an approved text to the file, so that keeps the lines that the file has.
        present = set(document.current.text.split("\n"))
        for revision in document.revisions.iterator():
            spared = {"reason": set(), "was_approved": present}
            if revision.pk != document.head_id:
                spared["text"] = set()
            held = {name: text for name in spared if (text := getattr(revision, name))}
            kept = {name: _without(wordings, text, spared[name]) for name, text in held.items()}
            if kept != held:
                document.revisions.filter(pk=revision.pk).update(**kept)
        # While an outside edit waits, the approved text is history too.
        if document.has_unreviewed_edit and document.approved_text:
            approved = _without(wordings, document.approved_text, present)
            documents.filter(pk=document.pk).update(approved_text=approved)


def _without(wordings: Wordings, text: str, spared: set[str]) -> str:
    """Line for line, so that the credit for the other lines stays right."""

    def scrubbed(line: str) -> str:
        if line in spared or not wordings.are_in(line):
            return line
        rest = " ".join(ERASED if wordings.are_in(s) else s for s in sentences(line))
        return ERASED if wordings.are_in(rest) else rest

    return "\n".join(map(scrubbed, text.split("\n")))
