"""The settings pages. Their fields come from the options that the apps declare."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from memory.recall import health
from memory.recall.embedding import Embedding
from soulsite.core.errors import Refusal
from soulsite.core.forms import OptionsForm
from soulsite.core.http import AgentRequest, announce, go
from soulsite.dashboard.forms import ModelForm, SavingModelForm
from soulsite.jobs import control
from soulsite.jobs.panel import panel
from soulsite.llm import probe
from soulsite.llm.endpoint import PRESETS, Endpoint
from soulsite.llm.errors import Fault, ModelError


def _page(
    request: AgentRequest, section: str, form: OptionsForm, **context: object
) -> HttpResponse:
    if form.is_valid():
        form.save()
        announce(request, "Settings saved.")
        return go(request, request.path)
    return render(request, f"dashboard/settings/{section}.html", {"form": form, **context})


def section(request: AgentRequest, name: str) -> HttpResponse:
    return _page(request, name, OptionsForm(name, request.agent, request.POST or None))


def model(request: AgentRequest) -> HttpResponse:
    form = SavingModelForm(request.agent, request.POST or None)
    return _page(request, "model", form, presets=PRESETS)


def recall(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    form, indexing = (
        OptionsForm("recall", agent, request.POST or None),
        control.latest(Embedding, agent),
    )
    return _page(request, "recall", form, panel=panel(indexing), shortfall=health.shortfall(agent))


def _typed_endpoint(request: AgentRequest) -> Endpoint:
    form = ModelForm(request.agent, request.POST)
    if not form.is_valid():
        raise Refusal(
            " ".join(f"{field.label}: {error}" for field in form for error in field.errors)
        )
    if not (endpoint := form.typed_endpoint()).base_url:
        raise Refusal("Enter the server's address first, or choose a preset.")
    return endpoint


@require_POST
def list_models(request: AgentRequest) -> HttpResponse:
    context: dict[str, object]
    try:
        context = {"models": probe.list_models(_typed_endpoint(request))}
    except (Refusal, ModelError) as error:
        context = {"error": error}
    return render(request, "dashboard/settings/_probe.html", context)


@require_POST
def test_model(request: AgentRequest) -> HttpResponse:
    context: dict[str, object]
    try:
        if not (endpoint := _typed_endpoint(request)).model:
            raise Refusal("Enter a model's name first. “List models” shows what the server has.")
        context = {"model": endpoint.model, "seconds": probe.time_a_test_call(endpoint)}
    except (Refusal, ModelError) as error:
        is_prose = isinstance(error, ModelError) and error.fault is Fault.INVALID
        context = {"error": error, "is_prose": is_prose}
    return render(request, "dashboard/settings/_probe.html", context)
