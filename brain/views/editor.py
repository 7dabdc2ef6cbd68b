"""The editor, for the soul and for the other files of the agent's home."""

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from brain.compose import MAX_FILE_BYTES
from brain.documents import home
from brain.documents.names import TRACKED_FILES
from brain.documents.revisions import Credit
from brain.models import Proposal, Revision
from brain.review.proposals import propose
from brain.soul.sources import active_soul
from brain.soul.starters import STARTERS
from brain.soul.targets import Stale, Target
from brain.soul.validation import MAX_CHARS
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go,
    go_to,
    url_for,
    whole_number,
)
from soulsite.core.text import merging
from soulsite.core.text.encoding import storable, unix_newlines
from soulsite.core.text.headings import headings


def target_of(request: AgentRequest) -> Target:
    """The file that `?file=` names, or else the soul."""
    name = storable(request.GET.get("file", ""))
    if name not in {"", *TRACKED_FILES} and not request.agent.documents.filter(name=name).exists():
        raise Http404
    return Target(request.agent, name)


def editor_context(target: Target, text: str) -> dict[str, object]:
    limit = {"max_chars": MAX_CHARS} if target.is_soul else {"max_bytes": MAX_FILE_BYTES}
    return {"target": target, "text": text, "outline": headings(text), **limit}


def show_conflict(
    request: AgentRequest, target: Target, base: Revision, **context: object
) -> HttpResponse:
    """The editor again, with what changed meanwhile, and with both texts merged if they can be."""
    mine = unix_newlines(request.POST.get("text", ""))
    merged = merging.merge(base.text, mine, target.current.text)
    context |= editor_context(target, mine if merged is None else merged)
    context |= {"stale_base": base, "is_merged": merged is not None}
    return render(request, "brain/_editor.html", context)


def soul(request: AgentRequest) -> HttpResponse:
    target = target_of(request)
    starter = next((one for one in STARTERS if one.key == request.GET.get("starter")), None)
    context = editor_context(target, (starter or target.current).text)
    context |= {"soul": active_soul(request.agent), "starter": starter}
    context["home_is_away"] = home.is_away(request.agent)
    return render(request, "brain/soul.html", context)


@require_POST
def preview(request: AgentRequest) -> HttpResponse:
    text = unix_newlines(request.POST.get("text", ""))
    return render(request, "brain/_preview.html", {"text": text, "outline": headings(text)})


@require_POST
def save(request: AgentRequest) -> HttpResponse:
    target, form, author = target_of(request), request.POST, account(request)
    base = get_object_or_404(target.revisions, pk=whole_number(form.get("base")))
    text, reason = form.get("text", ""), form.get("reason", "")
    if "propose" in form:
        origin = Proposal.Origin.EDITOR
        proposal = propose(target, text, title=reason, origin=origin, author=author, base=base)
        return go_to(request, "brain:proposal", proposal.pk)
    credit = Credit(Revision.Kind.SAVE, author, reason)
    try:
        revision = target.write(text, credit, base_id=base.pk, where=form.get("where", ""))
    except Stale:
        return show_conflict(request, target, base)
    undo_url = url_for(request.agent, "brain:undo", revision.pk)
    announce(request, f"Saved to {revision.document}.", undo_url=undo_url)
    return go(request, url_for(request.agent, "brain:soul") + target.query)
