"""Streams a reply to a page, from wherever it has got to."""

import asyncio
from collections.abc import AsyncIterator

from django.template.loader import render_to_string

from soulsite.connect.chat import exchanges, replying
from soulsite.connect.models import Exchange
from soulsite.connect.threads import in_thread
from soulsite.core.http import server_event


async def events(exchange: Exchange) -> AsyncIterator[str]:
    replying.start(exchange)  # A restart may have come before it began.
    sent = ""
    while html := await in_thread(_so_far, exchange.pk):
        if html != sent:
            yield server_event("live", sent := html)
        await asyncio.sleep(replying.REFRESH_SECONDS)
    yield server_event("end", "")


def _so_far(pk: int) -> str:
    """Empty once nobody is at work on it."""
    if exchange := Exchange.objects.select_related("message__agent").filter(pk=pk).first():
        exchanges.end_if_abandoned(exchange)
    if not (exchange and exchange.is_under_way):
        return ""
    actions, agent = exchanges.actions(exchange.steps), exchange.message.agent
    return render_to_string(
        "connect/_live.html", {"agent": agent, "actions": actions, "exchange": exchange}
    )
