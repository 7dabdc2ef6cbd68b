"""The Import page: choose, preview, confirm, undo."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory.ingest.intake import check_person_name
from memory.models import Message, Person
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, go_to
from soulsite.core.text.encoding import storable
from soulsite.core.text.formatting import shorten
from soulsite.jobs.models import Job
from soulsite.jobs.panel import panel
from soulsite.transfer import agent_folders
from soulsite.transfer.imports import job as importing
from soulsite.transfer.imports import preview, sources, undo
from soulsite.transfer.imports.sources import Source
from soulsite.transfer.parsing.archives import MAX_FILE_BYTES
from soulsite.transfer.storing.speaker_map import SpeakerMap

KINDS = (preview.Preview.name, importing.Import.name, undo.Undo.name)


def page(request: AgentRequest) -> HttpResponse:
    jobs = request.agent.jobs.order_by("-pk")
    if request.method == "POST":
        source = _chosen(request)
        for earlier in jobs.filter(kind=preview.Preview.name):
            preview.discard(earlier)
        person = request.POST.get("person", "")
        preview.start(request.agent, source, person=person, by=account(request))
        return go_to(request, "transfer:import")
    latest = jobs.filter(kind__in=KINDS).first()
    context = {
        "panel": panel(latest),
        "jobs": jobs.filter(kind=importing.Import.name).exclude(pk=latest.pk if latest else 0)[:20],
        "sessions": agent_folders.old_sessions(request.agent),
        "max_bytes": MAX_FILE_BYTES,
    }
    return render(request, "transfer/import.html", context)


def _chosen(request: AgentRequest) -> Source:
    if upload := request.FILES.get("file"):
        return sources.from_upload(upload)
    if place := request.POST.get("place", "").strip().strip('"'):
        return sources.at(place)
    raise Refusal("Choose a file or a folder to import.")


def _job(request: AgentRequest, job_id: int, kind: str) -> Job:
    return get_object_or_404(request.agent.jobs, pk=job_id, kind=kind)


@require_POST
def confirm(request: AgentRequest, job_id: int) -> HttpResponse:
    previewed, chosen = _job(request, job_id, preview.Preview.name), request.POST
    speakers = {
        one["key"]: [role, shorten(storable(chosen.get(f"name-{place}", "")), 200)]
        for place, one in enumerate(previewed.progress.get("speakers", []))
        if (role := chosen.get(f"role-{place}")) in Message.Role.values
    }
    owners = {
        owner: check_person_name(chosen[f"owner-{place}"])
        for place, owner in enumerate(previewed.progress.get("owners", []))
        if f"owner-{place}" in chosen
    }
    corrected = {key: cast for key, cast in speakers.items() if key != ":".join(cast)}
    cast = SpeakerMap(chosen.get("person", owners.get(Person.DEFAULT_NAME, "")), corrected, owners)
    importing.confirm(previewed, cast, by=account(request))
    return go_to(request, "transfer:import")


@require_POST
def discard(request: AgentRequest, job_id: int) -> HttpResponse:
    preview.discard(_job(request, job_id, preview.Preview.name))
    return go_to(request, "transfer:import")


def take_back(request: AgentRequest, job_id: int) -> HttpResponse:
    """It destroys what the import stored, so it first shows what that is."""
    job = _job(request, job_id, importing.Import.name)
    if request.method == "POST":
        undo.start(job, by=account(request))
        return go_to(request, "transfer:import")
    return render(request, "transfer/undo.html", {"job": job, **undo.outlook(job)})
