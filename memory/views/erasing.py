from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from memory import elsewhere
from memory.erasing import scope
from memory.erasing.erase import erase
from memory.models import Memory
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, go
from soulsite.core.storage import backups

SHOWN = 20


def confirm(request: AgentRequest, kind: type[scope.Subject], pk: int) -> HttpResponse:
    """Erase cannot be undone, so it alone asks first, and shows all that it would take."""
    subject = get_object_or_404(kind._default_manager.filter(agent=request.agent), pk=pk)
    assert isinstance(subject, scope.Subject)
    doomed = scope.of(subject)
    if request.method == "POST":
        if request.POST.get("word", "").strip().lower() != "erase":
            raise Refusal("Type the word “erase” to confirm.")
        return go(request, erase(doomed, by=account(request)).get_absolute_url())
    since = doomed.first_stored.isoformat() if doomed.first_stored else ""
    shortened, emptied = doomed.chats()
    context = {
        "noun": kind._meta.verbose_name,
        "subject": subject,
        "memories": doomed.memories.order_by("-pk")[:SHOWN],
        "memory_count": doomed.memories.count(),
        "lines": doomed.messages.order_by("pk")[:SHOWN],
        "message_count": doomed.messages.count(),
        "emptied": [chat for chat in emptied if chat.title][:SHOWN],
        "shortened": shortened[:SHOWN],
        "originals": subject.rests_on.all()[:SHOWN] if isinstance(subject, Memory) else (),
        "repeats": doomed.repeats[:SHOWN],
        "mentions": doomed.mentions[:SHOWN],
        "rewritten": doomed.quoting.filter(author__in=scope.VERBATIM)[:SHOWN],
        "places": elsewhere.places(request.agent, doomed.claims),
        "backups": backups.made_between(since, timezone.now()),
    }
    return render(request, "memory/erase.html", context)
