"""The Connect page, and its settings."""

import shutil
import sysconfig
from typing import cast

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from soulsite.connect import hooks, modes
from soulsite.connect.installing.setups import PLUGINS, SETUPS
from soulsite.connect.workspace import mode
from soulsite.core.auth import accounts
from soulsite.core.auth.tokens import create_token
from soulsite.core.forms import OptionsForm
from soulsite.core.http import AgentRequest, account, announce, go_back, go_to, page_of
from soulsite.llm.endpoint import chat_endpoint
from soulsite.transfer import agent_folders

# In the order of the tabs. Those that have a hook or a plugin come first.
CLIENTS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "openclaw": "OpenClaw",
    "hermes": "Hermes",
    "open-webui": "Open WebUI",
    "sillytavern": "SillyTavern",
    "openai": "SDKs",
    "curl": "curl",
    "mcp": "MCP",
}
# These send a persona of their own with every request.
OWN_PERSONA = {"sillytavern"}


def connect(request: AgentRequest) -> HttpResponse:
    agent = request.agent
    contacts = {"contacts": agent.contacts.order_by("client", "channel")}
    if request.htmx.target == "last-seen":
        return render(request, "connect/_last_seen.html", contacts)
    client = request.GET.get("client", "")
    client = client if client in CLIENTS else agent_folders.client_of(agent) or next(iter(CLIENTS))
    secret = ""
    if request.method == "POST":
        secret = create_token(CLIENTS[client], agent=agent, mode="memory" * (client in OWN_PERSONA))
    endpoint, site = chat_endpoint(agent), request.build_absolute_uri("/").rstrip("/")
    context = {
        **contacts,
        "clients": CLIENTS,
        "client": client,
        "client_name": CLIENTS[client],
        "snippet": f"connect/clients/{client}.html",
        "has_command": client in SETUPS,
        "needs_model": client not in {*hooks.CLIENTS, "mcp"},
        "site": site,
        "filter": _filter(f"{site}/api/v1/agents/{agent}", secret)
        if client == "open-webui"
        else "",
        "side_calls": agent.side_calls.order_by("pk"),
        "secret": secret,
        "token": secret or "YOUR_TOKEN",
        "endpoint": endpoint,
        "model": endpoint.model if endpoint else "YOUR_MODEL",
        "mode": modes.of_agent(agent),
        "base_url": f"{site}/agents/{agent}/v1",
        "mcp_url": f"{site}/agents/{agent}/mcp",
        "program": shutil.which("soulsite", path=sysconfig.get_path("scripts")) or "soulsite",
    }
    return render(request, "connect/connect.html", context)


def _filter(url: str, secret: str) -> str:
    link, own = ((PLUGINS / name).read_text("utf-8") for name in ("link.py", "open_webui.py"))
    own = own.partition("\n")[2].replace("from .link import Link\n", "")
    return link + own.replace("AGENT_URL", url).replace("YOUR_TOKEN", secret or "YOUR_TOKEN")


def settings_page(request: AgentRequest) -> HttpResponse:
    agent, form = request.agent, OptionsForm("connect", request.agent, request.POST or None)
    if form.is_valid():
        form.save()
        announce(request, "Settings saved.")
        return go_to(request, "connect:settings")
    context = {
        "form": form,
        "grant": mode.grant_of(agent),
        "is_asked_for": mode.is_asked_for(agent),
        "page": page_of(request, agent.shell_runs.order_by("-pk"), 10),
    }
    return render(request, "connect/settings.html", context)


@require_POST
def set_evolution_mode(request: AgentRequest) -> HttpResponse:
    if "password" in request.POST:
        accounts.confirm_password(cast(User, request.user), request.POST["password"])
        mode.turn_on(request.agent, by=account(request))
    else:
        mode.turn_off(request.agent)
    announce(request, f"Evolution mode is {'on' if 'password' in request.POST else 'off'}.")
    return go_back(request)


@require_POST
def clear_faults(request: AgentRequest) -> HttpResponse:
    request.agent.contacts.filter(at=None, caller="").delete()
    request.agent.contacts.update(fault="", fault_at=None)
    return go_back(request)
