"""Keep and Revert, for an edit made outside the dashboard."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from brain.review import outside_edits
from soulsite.core.http import AgentRequest, account, announce, go_back, url_for, whole_number


@require_POST
def keep(request: AgentRequest, document_id: int) -> HttpResponse:
    document = get_object_or_404(outside_edits.unreviewed(request.agent), pk=document_id)
    outside_edits.keep(document, seen_id=whole_number(request.POST.get("seen")))
    announce(request, f"Kept the edit to {document}. The earlier text is in its history.")
    return go_back(request)


@require_POST
def revert(request: AgentRequest, document_id: int) -> HttpResponse:
    document = get_object_or_404(outside_edits.unreviewed(request.agent), pk=document_id)
    seen_id = whole_number(request.POST.get("seen"))
    revision = outside_edits.revert(document, seen_id=seen_id, by=account(request))
    undo_url = url_for(request.agent, "brain:undo", revision.pk)
    announce(request, f"{document} is as you last approved it.", undo_url=undo_url)
    return go_back(request)
