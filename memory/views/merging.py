"""Renaming a person, and merging two."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from memory import people
from soulsite.core.http import AgentRequest, announce, go_back, go_to


@require_POST
def rename(request: AgentRequest, person_id: int) -> HttpResponse:
    person, name = (
        get_object_or_404(request.agent.people, pk=person_id),
        request.POST.get("name", ""),
    )
    if name.strip() and (other := people.other_bearer(person, name)):
        return go_to(request, "memory:merge-people", person.pk, other.pk)
    people.rename(person, name)
    announce(request, f"The name is now {person}.")
    return go_back(request)


def merge(request: AgentRequest, person_id: int, into_id: int) -> HttpResponse:
    """A merge cannot be undone, so it shows both people first."""
    person, into = (get_object_or_404(request.agent.people, pk=pk) for pk in (person_id, into_id))
    if request.method != "POST":
        context = {"person": person, "into": into, "both": [person, into]}
        return render(request, "memory/merge_people.html", context)
    people.merge(person, into)
    announce(request, f"Merged {person} into {into}.")
    return go_to(request, "memory:person", into.pk)
