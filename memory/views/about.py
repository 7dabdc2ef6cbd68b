"""What the agent believes about one person: profile, instructions, notes and statements."""

from collections.abc import Sequence

from django.db.models import prefetch_related_objects
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memory import instructions, queries
from memory.beliefs import subjects
from memory.derive import profile
from memory.ingest import backlog, facts
from memory.ingest.intake import get_person
from memory.models import Author, Memory, Person, ProfileVersion, Statement
from memory.people import look_alikes
from memory.recall import later_words
from memory.views.actor import owner
from soulsite.core.http import (
    AgentRequest,
    account,
    announce,
    go_back,
    page_of,
    url_for,
    whole_number,
)
from soulsite.core.models import Agent

GROUPS_A_PAGE, LINES_A_GROUP, NAMES_SHOWN, NOTES_SHOWN = 8, 3, 30, 10
OWN_READ = 100


def _person(request: AgentRequest, person_id: int) -> Person:
    return get_object_or_404(request.agent.people, pk=person_id)


def main_person(agent: Agent) -> Person | None:
    people = agent.people.order_by("pk")
    return people.filter(name=Person.DEFAULT_NAME).first() or people.first()


def about(request: AgentRequest, person_id: int = 0) -> HttpResponse:
    agent, person_id = request.agent, person_id or whole_number(request.GET.get("person"))
    if not (person := _person(request, person_id) if person_id else main_person(agent)):
        return render(request, "memory/about.html")
    today, versions = timezone.localdate(), list(person.profiles.order_by("-pk")[:6])
    named = [one for one in subjects.of(person) if not one.is_the_person]
    page = page_of(request, named, GROUPS_A_PAGE)
    notes = person.statements.filter(memory=None, last_day__gte=today, state=Statement.State.ACTIVE)
    context = {
        "person": person,
        "people": agent.people.order_by(Lower("name")),
        "look_alikes": look_alikes(agent)[:5],
        "waiting": backlog.waiting().filter(agent=agent).count(),
        "has_unread": queries.unstamped(agent).filter(author=Author.RAW, unusable="").exists(),
        "profile": versions[0] if versions else None,
        "earlier": versions[1:],
        "max_words": profile.MAX_WORDS,
        "notes": notes.order_by("last_day", "pk")[:NOTES_SHOWN],
        "instructions": [
            (one, instructions.is_offered(one))
            for one in instructions.once_each(instructions.of(person.pk))
        ],
        "in_force": instructions.in_force(person.pk),
        "named": named[:NAMES_SHOWN],
        "page": page,
        "groups": _groups(list(page)),
        "own": _about_nobody_else(person, named),
    }
    return render(request, "memory/about.html", context)


def _groups(page: Sequence[subjects.Subject]) -> list[tuple[subjects.Subject, list[Statement]]]:
    """The latest of each. A statement about two of them stands under the first."""
    recent = {pk for one in page for pk in sorted(one.statements)[-LINES_A_GROUP * 10 :]}
    in_order = Statement.objects.filter(pk__in=recent).order_by("-valid_from", "-pk")
    left, chosen = list(in_order.values_list("pk", flat=True)), []
    for subject in page:
        chosen.append([pk for pk in left if pk in subject.statements][:LINES_A_GROUP])
        left = [pk for pk in left if pk not in chosen[-1]]
    shown = in_order.prefetch_related("decisions").in_bulk([pk for ids in chosen for pk in ids])
    return [(one, [shown[pk] for pk in ids]) for one, ids in zip(page, chosen, strict=True) if ids]


def _about_nobody_else(person: Person, named: Sequence[subjects.Subject]) -> list[Statement]:
    taken = {pk for one in named for pk in one.statements}
    own = (
        person.statements.visible()
        .filter(memory__isnull=False)
        .exclude(memory__tier=Memory.Tier.DIARY)
    )
    latest = own.order_by("-valid_from").values_list("pk", flat=True)[: subjects.TEXTS_READ]
    ids = [pk for pk in latest if pk not in taken][:OWN_READ]
    asked = instructions.of(person.pk).values("digest")
    found = list(own.filter(pk__in=ids).exclude(digest__in=asked).order_by("-valid_from", "-pk"))
    # The newest two as well, so that what was just added or corrected is in sight.
    shown = found[:2] + sorted(found[2:], key=subjects.worth, reverse=True)[: LINES_A_GROUP * 2]
    prefetch_related_objects(shown, "decisions")
    return shown


def out_of_date(request: AgentRequest, person_id: int) -> HttpResponse:
    """Apart from its page, as it searches the whole store for each line."""
    later = later_words.later_than_profile(_person(request, person_id))
    return render(request, "memory/_out_of_date.html", {"later": later})


@require_POST
def add_memory(request: AgentRequest) -> HttpResponse:
    person_id = whole_number(request.POST.get("person"))
    person = _person(request, person_id) if person_id else get_person(request.agent, "")
    if memory := facts.add_by_owner(person, request.POST.get("text", ""), owner(request)):
        undo_url = url_for(request.agent, "memory:withdraw-statement", memory.statements.get().pk)
        announce(request, "Remembered.", undo_url=undo_url)
    else:
        announce(request, "That was stored already, and it is remembered.")
    return go_back(request)


@require_POST
def add_instruction(request: AgentRequest, person_id: int) -> HttpResponse:
    instructions.add(_person(request, person_id), request.POST.get("text", ""), by=account(request))
    return go_back(request)


@require_POST
def edit_profile(request: AgentRequest, person_id: int) -> HttpResponse:
    shown = _person(request, person_id)
    before = ProfileVersion.objects.current(shown.pk)
    text, seen = request.POST.get("text", ""), request.POST.get("seen")
    if profile.edit(shown, text, by=account(request), seen=seen):
        undo_url = url_for(request.agent, "memory:restore-profile", before.pk) if before else ""
        announce(
            request, "Saved. What you wrote or removed survives every rebuild.", undo_url=undo_url
        )
    return go_back(request)


@require_POST
def restore_profile(request: AgentRequest, version_id: int) -> HttpResponse:
    version = get_object_or_404(ProfileVersion, person__agent=request.agent, pk=version_id)
    profile.restore(version, by=account(request))
    announce(request, "The earlier profile is back, apart from what was forgotten since.")
    return go_back(request)
