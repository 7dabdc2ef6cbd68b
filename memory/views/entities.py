"""One entity's page, and the map of them all."""

from datetime import date, datetime, time, timedelta

from django.db.models import Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from memory.beliefs import entities, subjects
from memory.models import Chat, Entity, Memory, Person, Statement
from memory.templatetags.memory_tags import entity_url
from memory.views.about import main_person
from soulsite.core.errors import Refusal
from soulsite.core.http import AgentRequest, account, announce, go, page_of, whole_number
from soulsite.core.text.encoding import storable

STATEMENTS_READ, TALKS_SHOWN, CHANGES_SHOWN = 300, 10, 30
NODES, LINKS_A_NODE = 50, 2


def _entity(request: AgentRequest, person_id: int) -> Entity:
    """By its id, or else by a name, which need not be stored."""
    person = get_object_or_404(request.agent.people, pk=person_id)
    if pk := whole_number(request.GET.get("id")):
        return get_object_or_404(person.entities, pk=pk)
    if not (name := storable(request.GET.get("name", "")).strip()[:200]):
        raise Http404
    return _called(person, name) or Entity(person=person, name=name)


def _called(person: Person, name: str) -> Entity | None:
    alike = Q(name__startswith=name.partition(" (")[0]) | ~Q(other_names=[])
    every = list(person.entities.filter(alike))
    return next((one for one in every if str(one) == name), entities.by_name(every).get(name))


def entity(request: AgentRequest, person_id: int) -> HttpResponse:
    shown = _entity(request, person_id)
    found = entities.statements_about(shown).believed().filter(memory__isnull=False)
    ids = list(found.order_by("-valid_from").values_list("pk", flat=True)[:STATEMENTS_READ])
    about = Statement.objects.filter(pk__in=ids).order_by("-valid_from", "-pk")
    talks = Chat.objects.filter(pk__in=about.values("memory__chat")).exclude(messages=None)
    context = {
        "entity": shown,
        "person": shown.person,
        "page": page_of(request, about.visible().prefetch_related("decisions")),
        "histories": _histories(list(about.filter(state=Statement.State.ENDED)[:CHANGES_SHOWN])),
        "talks": talks.order_by("-pk")[:TALKS_SHOWN],
        "others": shown.person.entities.exclude(pk=shown.pk or 0)
        .only("person", "name", "role")
        .order_by("name")[:300],
    }
    return render(request, "memory/entity.html", context)


def _histories(ended: list[Statement]) -> list[tuple[Memory, list[Statement]]]:
    """For each value that has changed: the latest, and those before it, the newest first."""
    next_of = {one.memory_id: one.successor_id for one in ended}
    chains: dict[int, list[Statement]] = {}
    for statement in ended:
        last, seen = statement.successor_id, {statement.memory_id}
        while last in next_of and last not in seen:
            seen.add(last)
            last = next_of[last]
        chains.setdefault(last or 0, []).append(statement)
    latest = Memory.objects.defer("vector").in_bulk(chains)
    return [(latest[pk], earlier) for pk, earlier in chains.items() if pk in latest]


@require_POST
def rename(request: AgentRequest, person_id: int) -> HttpResponse:
    shown = _entity(request, person_id)
    entities.rename(
        shown, request.POST.get("name", ""), request.POST.get("role", ""), by=account(request)
    )
    announce(request, "Saved. An earlier name still leads here.")
    return go(request, entity_url(shown, request.agent))


@require_POST
def merge(request: AgentRequest, person_id: int) -> HttpResponse:
    shown, name = _entity(request, person_id), storable(request.POST.get("into", "")).strip()[:200]
    into = _called(shown.person, name) or Entity(person=shown.person, name=name)
    if not (into.pk or (name and entities.statements_about(into).exists())):
        raise Refusal(f"Nobody, or more than one, is called “{name}”. Pick one from the list.")
    entities.merge(shown, into)
    announce(request, f"Merged into {into}. Split takes them apart again.")
    return go(request, entity_url(into, request.agent))


@require_POST
def split(request: AgentRequest, person_id: int) -> HttpResponse:
    given = request.POST
    ticked = list(map(whole_number, given.getlist("tick")))
    other = entities.split(
        _entity(request, person_id), ticked, given.get("name", ""), given.get("role", "")
    )
    announce(request, f"{other} has a page of its own now.")
    return go(request, entity_url(other, request.agent))


def entity_map(request: AgentRequest) -> HttpResponse:
    """Only so many are drawn as stay readable. A search brings others in."""
    agent, given = request.agent, request.GET
    person = agent.people.filter(pk=whole_number(given.get("person"))).first() or main_person(agent)
    if not person:
        return render(request, "memory/map.html")
    today = timezone.localdate()
    moments = (
        person.statements.filter(memory__isnull=False)
        .order_by("valid_from")
        .values_list("valid_from", flat=True)
    )
    first = min(timezone.localdate(moments.first() or timezone.now()), today)
    days = (today - first).days
    place = min(whole_number(given.get("day", str(days))), days)
    day = first + timedelta(place)
    every = subjects.of(person, _end_of(day) if day < today else None)
    words = given.get("q", "").strip()[:200]
    nodes = (subjects.around(every, words) if words else every)[:NODES]
    links = subjects.links_among(nodes).most_common(NODES * LINKS_A_NODE)
    linked = [
        [nodes[a + b - n] for (a, b), _ in links if n in (a, b)][:6] for n in range(len(nodes))
    ]
    context = {
        "person": person,
        "nodes": list(zip(nodes, linked, strict=True)),
        "links": links,
        "total": len(every),
        "day": day,
        "days": days,
        "place": place,
    }
    return render(request, "memory/map.html", context)


def _end_of(day: date) -> datetime:
    return datetime.combine(day, time.max, timezone.get_current_timezone())
