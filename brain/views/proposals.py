"""One proposal: its diff, and Apply, Dismiss, Edit and View full."""

from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from brain.checks.job import latest_run, run_checks
from brain.review import proposals
from brain.review.proposals import Review
from brain.soul.targets import Stale
from brain.views.editor import editor_context, show_conflict
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go_to,
    url_for,
    whole_number,
)
from soulsite.jobs import views as job_views
from soulsite.jobs.panel import panel


def _review(request: AgentRequest, proposal_id: int) -> Review:
    return Review(get_object_or_404(request.agent.proposals, pk=proposal_id))


def _ticked(review: Review, form: QueryDict) -> set[int]:
    """The hunks that the form ticks. A bare link has no ticks, and means all of them."""
    if "base" not in form:
        return set(review.fitting)
    return {whole_number(value) for value in form.getlist("hunk")}


def detail(request: AgentRequest, proposal_id: int) -> HttpResponse:
    review = _review(request, proposal_id)
    ticked = _ticked(review, request.GET)
    run = latest_run(review, ticked)
    context = {
        "review": review,
        "ticked": ticked,
        "check_count": request.agent.checks.count(),
        "panel": panel(run.job if run else None),
    }
    return render(request, "brain/proposal.html", context)


def full(request: AgentRequest, proposal_id: int) -> HttpResponse:
    review = _review(request, proposal_id)
    context = {"review": review, "text": review.text_with(_ticked(review, request.GET))}
    return render(request, "brain/proposal_full.html", context)


def edit(request: AgentRequest, proposal_id: int) -> HttpResponse:
    review = _review(request, proposal_id)
    if not review.proposal.is_pending:
        return go_to(request, "brain:proposal", proposal_id)
    ticked = _ticked(review, request.GET)
    context = editor_context(review.target, review.text_with(ticked))
    context |= {"review": review, "ticked": ticked}
    return render(request, "brain/proposal_edit.html", context)


@require_POST
def apply(request: AgentRequest, proposal_id: int) -> HttpResponse:
    review, form = _review(request, proposal_id), request.POST
    seen = get_object_or_404(review.target.revisions, pk=whole_number(form.get("base")))
    ticked, edited = _ticked(review, form), form.get("text")
    try:
        revision = review.apply(
            ticked, seen_id=seen.pk, by=account(request), where=form.get("where", ""), edited=edited
        )
    except Stale:
        if edited is None:
            raise
        return show_conflict(request, review.target, seen, review=review, ticked=ticked)
    undo_url = url_for(request.agent, "brain:reopen", proposal_id)
    said = (
        f"Applied to {revision.document}."
        if revision
        else "No change was left, so it is dismissed."
    )
    announce(request, said, undo_url=undo_url)
    return go_to(request, "dashboard:review")


@require_POST
def dismiss(request: AgentRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(request.agent.proposals, pk=proposal_id)
    proposals.dismiss(proposal, by=account(request))
    announce(request, "Dismissed.", undo_url=url_for(request.agent, "brain:reopen", proposal_id))
    return go_to(request, "dashboard:review")


@require_POST
def reopen(request: AgentRequest, proposal_id: int) -> HttpResponse:
    proposal = get_object_or_404(request.agent.proposals, pk=proposal_id)
    proposals.reopen(proposal, by=account(request))
    return go_to(request, "brain:proposal", proposal_id)


@require_POST
def check(request: AgentRequest, proposal_id: int) -> HttpResponse:
    review = _review(request, proposal_id)
    job = run_checks(review, _ticked(review, request.POST), by=account(request))
    return job_views.detail(request, job.pk)
