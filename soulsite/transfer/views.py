from django.http import HttpResponse
from django.shortcuts import render

from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, go_to
from soulsite.jobs import control
from soulsite.jobs.panel import panel
from soulsite.transfer.files import MAX_FILE_BYTES
from soulsite.transfer.job import Import, import_upload


def import_chats(request: AgentRequest) -> HttpResponse:
    if request.method == "POST":
        if not (upload := request.FILES.get("file")):
            raise Refusal("Choose a file to import.")
        person = request.POST.get("person", "")
        import_upload(request.agent, upload, person=person, by=account(request))
        return go_to(request, "transfer:import")
    context = {"panel": panel(control.latest(Import, request.agent)), "max_bytes": MAX_FILE_BYTES}
    return render(request, "transfer/import.html", context)
