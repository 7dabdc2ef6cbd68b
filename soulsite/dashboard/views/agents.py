"""Adding, renaming, attaching and removing agents."""

from contextlib import suppress
from pathlib import Path

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from brain.models import Document
from brain.soul.sources import active_soul
from soulsite.core.agents import attach_home, create_agent, rename_agent
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, announce, go, go_to
from soulsite.core.models import Token
from soulsite.dashboard import demo
from soulsite.dashboard.agents import detach_home, remove_agent
from soulsite.transfer import agent_folders


@require_POST
def add_agent(request: AgentRequest) -> HttpResponse:
    return go(request, create_agent(request.POST.get("name", "").strip()).get_absolute_url())


@require_POST
def attach(request: AgentRequest) -> HttpResponse:
    folder = request.POST.get("folder", "").strip().strip("\"'")
    if not (folder or request.agent.attached_home):
        folder = agent_folders.usual_folder()
    if not folder:
        raise Refusal("Enter the path of your agent's folder.")
    with suppress(OSError, RuntimeError, ValueError):  # Attaching says what is wrong with it.
        folder = str(agent_folders.workspace_in(Path(folder).expanduser()) or folder)
    attach_home(request.agent, folder)
    said = f"Using {request.agent.home}. No file in it was changed."
    if (request.agent.home / "MEMORY.md").is_file():
        said += " What its MEMORY.md says will appear under Memory."
    if agent_folders.old_sessions(request.agent):
        said += " Overview offers to import its earlier conversations."
    announce(request, said)
    if active_soul(request.agent).source != Document.Scope.WORKSPACE:
        messages.warning(request, "That folder has no usable SOUL.md or persona.md yet.")
        return go_to(request, "dashboard:general-settings")
    return go_to(request, "brain:soul")


@require_POST
def load_demo(request: AgentRequest) -> HttpResponse:
    return go(request, demo.load_demo().get_absolute_url())


@require_POST
def detach(request: AgentRequest) -> HttpResponse:
    folder = request.agent.home
    detach_home(request.agent)
    announce(request, f"Detached {folder}. No file in it was changed.")
    return go_to(request, "dashboard:general-settings")


@require_POST
def rename(request: AgentRequest) -> HttpResponse:
    if (name := request.POST.get("name", "").strip()) != request.agent.name:
        rename_agent(request.agent, name)
        announce(request, f"Renamed to {name}. Connect has its new addresses for your clients.")
    return go_to(request, "dashboard:general-settings")


def remove(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    if request.method == "POST":
        return _remove(request, request.POST.get("name", ""))
    return render(
        request, "dashboard/remove_agent.html", {"tokens": Token.objects.filter(agent=agent)}
    )


@require_POST
def remove_demo(request: AgentRequest) -> HttpResponse:
    if demo.is_untouched(request.agent):
        return _remove(request, request.agent.name)
    return go_to(request, "dashboard:remove-agent")


def _remove(request: AgentRequest, typed_name: str) -> HttpResponse:
    agent = request.agent
    remove_agent(agent, typed_name)
    announce(request, "The demo is removed." if agent.is_demo else f"Removed {agent}.")
    return go(request, "/")
