"""Settings → Export and backup, and the downloads."""

import tempfile
from collections.abc import AsyncIterator
from typing import IO

from asgiref.sync import sync_to_async
from django.conf import settings
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.http import content_disposition_header

from memory import queries
from memory.forms import FilterForm
from soulsite.core.http import AgentRequest, account, go_back
from soulsite.core.storage import backups
from soulsite.core.time_zone import user_zone
from soulsite.jobs import control
from soulsite.jobs.panel import panel
from soulsite.transfer.backup import daily
from soulsite.transfer.backup.job import Backup
from soulsite.transfer.exports import archive, spreadsheet


def page(request: AgentRequest) -> HttpResponse:
    if request.method == "POST":
        control.start_routine(Backup, request.agent, [0], by=account(request))
        return go_back(request)
    job = control.latest(Backup, request.agent)
    context = {
        "panel": panel(job if job and job.state != job.State.DONE else None),
        "backups": backups.known(),
        "daily_job": daily.latest_job(),
        "kept_daily": daily.KEPT_DAILY.get(),
        "kept_weekly": daily.KEPT_WEEKLY.get(),
    }
    return render(request, "transfer/data.html", context)


def export_agent(request: AgentRequest) -> StreamingHttpResponse:
    file = tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115
    archive.write(request.agent, file)
    return _download(file, f"{request.agent}-{timezone.localdate()}.zip")


def download_backup(request: AgentRequest, number: int) -> StreamingHttpResponse:
    for backup in backups.known():
        if backup.number == number:
            return _download(backup.path.open("rb"), backup.path.name)
    raise Http404


def export_memories(request: AgentRequest) -> HttpResponse:
    found = queries.find(request.agent, FilterForm(request.GET).wanted_exactly())
    found = found.select_related("person", "chat").defer("vector", "search_text")
    disposition = content_disposition_header(True, f"{request.agent}-memories.csv") or ""
    return HttpResponse(
        spreadsheet.as_csv(found.iterator(), user_zone()),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def _download(file: IO[bytes], name: str) -> StreamingHttpResponse:
    """Under ASGI, Django's FileResponse would read the whole file into memory first."""

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            while chunk := await sync_to_async(file.read)(1024**2):
                yield chunk

    headers = {
        "Content-Length": str(file.seek(0, 2)),
        "Content-Disposition": content_disposition_header(True, name) or "",
    }
    file.seek(0)
    return StreamingHttpResponse(chunks(), content_type="application/zip", headers=headers)
