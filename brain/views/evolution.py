"""Learnings, the evolution check, and the saved questions."""

from django.core.paginator import Paginator
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from brain.evolution import readiness
from brain.evolution.following import always_follow
from brain.evolution.job import Evolution, check_now
from brain.forms import CheckForm, LearningForm
from brain.soul.targets import Target
from memory import learnings
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, announce, go_back, url_for
from soulsite.jobs import control
from soulsite.jobs import views as job_views
from soulsite.jobs.panel import panel


def evolution(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    basis = readiness.Grounds(agent, Target(agent).current.text)
    context = {
        "grounds": basis,
        "needed": readiness.MIN_LEARNINGS,
        "threshold": readiness.MIN_CONFIDENCE,
        "page": Paginator(basis.rated, 30).get_page(request.GET.get("page")),
        "rejected": agent.learnings.filter(is_rejected=True).order_by("-pk")[:50],
        "form": LearningForm(),
        "panel": panel(control.latest(Evolution, agent)),
    }
    return render(request, "brain/evolution.html", context)


@require_POST
def evolve(request: AgentRequest) -> HttpResponse:
    return job_views.detail(request, check_now(request.agent, by=account(request)).pk)


@require_POST
def add_learning(request: AgentRequest) -> HttpResponse:
    if not (form := LearningForm(request.POST)).is_valid():
        raise Refusal(f"A learning needs a kind, and up to {learnings.MAX_TEXT_CHARS} characters.")
    kind, text = form.cleaned_data["kind"], form.cleaned_data["text"]
    learnings.report(request.agent, kind, text, source=f"Stated by {account(request)}")
    announce(request, "Noted. Its confidence rises when it is seen in a chat.")
    return go_back(request)


@require_POST
def set_rejected(request: AgentRequest, learning_id: int, is_rejected: bool) -> HttpResponse:
    learnings.set_rejected(get_object_or_404(request.agent.learnings, pk=learning_id), is_rejected)
    if is_rejected:
        undo_url = url_for(request.agent, "brain:restore-learning", learning_id)
        announce(
            request, "Rejected. It no longer counts, and will not come back.", undo_url=undo_url
        )
    return go_back(request)


@require_POST
def follow_learning(request: AgentRequest, learning_id: int) -> HttpResponse:
    learning = get_object_or_404(request.agent.learnings, pk=learning_id)
    people = ", ".join(always_follow(learning, by=account(request)))
    announce(
        request,
        f"It is now a standing instruction. Change it in Memory, on the page for: {people}.",
    )
    return go_back(request)


def checks(request: AgentRequest) -> HttpResponse:
    form = CheckForm(request.POST or None)
    if form.is_valid():
        form.instance.agent = request.agent
        form.save()
        return go_back(request)
    return render(
        request, "brain/checks.html", {"form": form, "checks": request.agent.checks.all()}
    )


@require_POST
def remove_check(request: AgentRequest, check_id: int) -> HttpResponse:
    check = get_object_or_404(request.agent.checks, pk=check_id)
    request.session["removed_check"] = model_to_dict(check, CheckForm.base_fields)
    check.delete()
    announce(request, "Removed.", undo_url=url_for(request.agent, "brain:restore-check"))
    return go_back(request)


@require_POST
def restore_check(request: AgentRequest) -> HttpResponse:
    if fields := request.session.pop("removed_check", None):
        request.agent.checks.create(**fields)
    return go_back(request)
