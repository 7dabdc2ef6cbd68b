from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memory.beliefs import erase, erase_scope
from memory.models import Memory
from memory.views.actor import owner
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, announce, go, go_back
from soulsite.core.storage import backups
from soulsite.core.text.formatting import count
from soulsite.jobs.models import Job

SHOWN = 20


def confirm(request: AgentRequest, kind: type[erase_scope.Subject], pk: int) -> HttpResponse:
    """Erase cannot be undone, so it asks first, and shows all that it would take."""
    subject = get_object_or_404(kind._default_manager.filter(agent=request.agent), pk=pk)
    assert isinstance(subject, erase_scope.Subject)
    choices = request.POST or request.GET
    scope = erase_scope.of(subject, choices.getlist("also") if "chosen" in choices else None)
    if request.method == "POST":
        if request.POST.get("word", "").strip().lower() != "erase":
            raise Refusal("Type the word “erase” to confirm.")
        job = erase.erase(scope, owner(request))
        try:
            _delete_ticked_backups(request, job)
        except Refusal as refusal:  # The text is erased all the same.
            messages.error(request, str(refusal))
        return go(request, job.get_absolute_url())
    since, going = (
        scope.first_stored.isoformat() if scope.first_stored else "",
        erase.also_going(scope),
    )
    outliving = scope.outliving
    context = {
        "noun": kind._meta.verbose_name,
        "subject": subject,
        "memories": scope.memories.order_by("-pk")[:SHOWN],
        "memory_count": scope.memories.count(),
        "lines": scope.messages.order_by("pk")[:SHOWN],
        "message_count": scope.messages.count(),
        "statements": scope.statements.believed()
        .exclude(memory__in=scope.memories)
        .exclude(pk__in=outliving)[:SHOWN],
        "learnings": erase.learnings_of(scope)[:SHOWN],
        "titled": [chat for chat in erase.titled_by(scope) if chat != subject][:SHOWN],
        "rewritten": scope.rewritten[:SHOWN],
        "going": going,
        "offers": [(offer, scope.is_chosen(offer)) for offer in scope.offers.values()],
        "originals": subject.rests_on.all()[:SHOWN] if isinstance(subject, Memory) else (),
        "outliving": outliving[:SHOWN],
        "places": [p for p in scope.places if p.name not in {one.name for one in going}],
        "ticked_backups": choices.getlist("backup"),
        "backups": backups.made_between(since, timezone.now()),
    }
    return render(request, "memory/erase.html", context)


@require_POST
def delete_backups(request: AgentRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(request.agent.jobs, pk=job_id, kind=erase.Scrub.name)
    if not (deleted := _delete_ticked_backups(request, job)):
        raise Refusal("Tick the backups to delete.")
    announce(request, f"Deleted {count(deleted, 'backup')}.")
    return go_back(request)


def _delete_ticked_backups(request: AgentRequest, job: Job) -> int:
    numbers = request.POST.getlist("backup")
    ticked = [backup for backup in erase.backups_holding(job) if str(backup.number) in numbers]
    backups.delete(ticked)
    return len(ticked)
