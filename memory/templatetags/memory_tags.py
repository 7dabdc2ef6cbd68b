import re
from collections.abc import Sequence

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from memory.beliefs.figures import Telling
from memory.learnings import name_of_witness
from memory.models import Decision, Entity, Statement
from memory.text.excerpts import best_part
from memory.text.words import fold
from soulsite.core.http import url_for
from soulsite.core.models import Agent
from soulsite.core.text.formatting import shorten
from soulsite.core.text.masking import mask

register = template.Library()
register.filter("witness", name_of_witness)

SNIPPET_CHARS = 300
LEAD_CHARS = 60


@register.filter
def snippet(text: str, terms: Sequence[str]) -> SafeString:
    """The part of a text around its first match, with the matching words marked."""

    def matches(word: str) -> bool:
        return any(term in fold(word) for term in terms)

    words = re.finditer(r"\w{1,30}", text) if terms else iter(())
    first = next((word.start() for word in words if matches(word[0])), 0)
    if len(text) > SNIPPET_CHARS and first > SNIPPET_CHARS - LEAD_CHARS:
        start = min(first - LEAD_CHARS, len(text) - SNIPPET_CHARS + 1)
        text = "…" + text[start:].split(" ", " " in text[start:first])[-1]
    pieces = re.split(r"(\w{1,30})", shorten(text, SNIPPET_CHARS)) if terms else []
    if not pieces:
        return format_html("{}", shorten(text, SNIPPET_CHARS))
    marked = (
        format_html("<mark>{}</mark>", piece) if matches(piece) else piece for piece in pieces
    )
    return format_html_join("", "{}", ((piece,) for piece in marked))


@register.filter
def fact_parts(fact: str) -> list[str]:
    return fact.split("|")


@register.filter
def about(text: str, topic: str) -> str:
    return best_part(text, topic, 160)


@register.filter
def masked(text: str) -> str:
    return mask(text, 0, 2000)


@register.filter
def is_confirmed(statement: Statement) -> bool:
    standing = (one.action for one in statement.decisions.all() if not one.undone_at)
    return Decision.Action.CONFIRM in standing


@register.filter
def entity_query(entity: Entity) -> str:
    return urlencode({"id": entity.pk} if entity.pk else {"name": entity.name})


@register.filter
def entity_url(entity: Entity, agent: Agent) -> str:
    return f"{url_for(agent, 'memory:entity', entity.person_id)}?{entity_query(entity)}"


@register.filter
def one_for_each_figure(group: list[Telling]) -> list[Telling]:
    """The newest telling of each."""
    return [one for one in group if one is next(t for t in group if t[1] == one[1])][:9]


@register.filter
def around(text: str, figure: str) -> str:
    start = max(0, text.find(figure.replace("\xa0", " ")) - 90)
    return shorten("…" + text[start:].partition(" ")[2] if start else text, 170)
