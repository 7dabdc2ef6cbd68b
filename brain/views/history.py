"""The revisions of the soul or of another file."""

from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from brain.documents import writing
from brain.documents.blame import blame
from brain.models import Revision
from brain.views.editor import target_of
from soulsite.core.errors import Refusal
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go,
    go_back,
    page_of,
    url_for,
    whole_number,
)


def history(request: AgentRequest) -> HttpResponse:
    """The list of revisions, or with `?blame=` the origin of each line in one of them."""
    target = target_of(request)
    current = target.current
    if "blame" in request.GET:
        shown = current
        if request.GET["blame"]:
            shown = get_object_or_404(target.revisions, pk=whole_number(request.GET["blame"]))
        context = {"target": target, "blamed": shown, "stretches": blame(shown)}
        return render(request, "brain/history.html", context)
    listed = target.history.select_related("document", "proposal__agent").defer(
        "text", "blame", "document__approved_text"
    )
    context = {
        "target": target,
        "current": current,
        "page": page_of(request, listed.order_by("-pk")),
    }
    return render(request, "brain/history.html", context)


def revision(request: AgentRequest, revision_id: int) -> HttpResponse:
    """What a revision changed, or how it differs from the one that `?against=` names."""
    target = target_of(request)
    shown = get_object_or_404(target.revisions, pk=revision_id)
    against = shown.parent
    if "against" in request.GET:
        against = get_object_or_404(target.revisions, pk=whole_number(request.GET["against"]))
    context = {"target": target, "revision": shown, "against": against}
    return render(request, "brain/revision.html", context)


@require_POST
def restore(request: AgentRequest, revision_id: int) -> HttpResponse:
    target = target_of(request)
    wanted = get_object_or_404(target.revisions, pk=revision_id)
    base_id, where = whole_number(request.POST.get("base")), request.POST.get("where", "")
    written = target.restore(wanted, by=account(request), base_id=base_id, where=where)
    undo_url = url_for(request.agent, "brain:undo", written.pk)
    announce(request, f"Revision {wanted.pk} is restored to {written.document}.", undo_url=undo_url)
    return go_back(request)


@require_POST
def undo(request: AgentRequest, revision_id: int) -> HttpResponse:
    own = Revision.objects.filter(Q(document__agent=request.agent) | Q(document__agent=None))
    writing.undo(get_object_or_404(own, pk=revision_id), by=account(request))
    announce(request, "Undone.")
    return go_back(request)


def compare(request: AgentRequest) -> HttpResponse:
    target = target_of(request)
    old, new = (whole_number(request.GET.get(side)) for side in ("old", "new"))
    if not (old and new):
        raise Refusal("Choose two revisions to compare.")
    query = urlencode({"against": old, **({"file": target.file_name} if target.file_name else {})})
    return go(request, f"{url_for(request.agent, 'brain:revision', new)}?{query}")
