"""Tags and filters that every template has."""

import re
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import dateformat
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from soulsite.core.text import diff_display, formatting, markdown

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("changed_to", diff_display.compare)
register.filter("replaced_by", diff_display.replacement)
register.filter("duration", formatting.duration)
register.filter("file_size", formatting.file_size)
register.filter("shorten", formatting.shorten)


@register.filter
def counted(number: int, nouns: str) -> str:
    """`3|counted:"chat"` gives "3 chats". An irregular plural follows a comma."""
    return formatting.count(number, *nouns.split(","))


@register.filter
def with_code(sentence: str) -> SafeString:
    """What stands between backticks becomes code."""
    return SafeString(re.sub("`([^`]+)`", r"<code>\1</code>", escape(sentence)))


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name
    )


@register.filter(expects_localtime=True)
def moment(value: datetime) -> str:
    return dateformat.format(value, "j M Y, H:i")


@register.inclusion_tag("core/_nav_link.html", takes_context=True)
def nav_link(
    context: template.Context,
    view: str,
    label: str,
    exact: bool = False,
    query: str = "",
    under: str = "",
    **extra: Any,
) -> dict[str, Any]:
    """A link to one of the agent's pages, marked while that page or one below it is open.

    `under` is another path of the agent's, whose pages count too.
    """
    url, request = reverse(view, args=[context["agent"].name]), context["request"]
    # A fragment is drawn for the page that asked for it.
    path = urlsplit(request.htmx.current_url or request.path).path
    start = context["agent"].get_absolute_url() + under if under else url
    is_current = path == url if exact else path == url or path.startswith(start)
    return {"url": url + query, "label": label, "is_current": is_current, **extra}
