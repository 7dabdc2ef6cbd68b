"""One running site for the tests of the released manual. Each test gets an agent of its own."""

import asyncio
from contextlib import closing
from itertools import count

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.model_server import ModelServer, chats
from tests.upgrade.running import Api, TimedSite

_numbers = count(1)

TOKEN_FLAGS = {
    "all": (),
    "agent": ("--agent", "default"),
    "person": ("--person", "Odo"),
    "read-only": ("--read-only",),
    **{mode: ("--mode", mode) for mode in ("full", "memory", "record")},
}


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    with (
        closing(TimedSite(tmp_path_factory.mktemp("served"), "")) as site,
        closing(ModelServer()) as model,
    ):
        site.use_model(model)
        site.env |= {
            "SOUL_LLM_API_KEY": "model-key",
            "SOUL_TIME_ZONE": "Asia/Tokyo",
            "SOUL_COMPILE_IDLE_SECONDS": "86400",
            "SOUL_SCHEDULER_INTERVAL_SECONDS": "86400",  # No roll-up if midnight passes.
            "SOUL_ALLOWED_HOSTS": "one.test,two.test",
            "SOUL_SECRET_KEY": "a key from the environment",
            "FORWARDED_ALLOW_IPS": "127.0.0.2",
        }
        site.user_soul.parent.mkdir()
        site.user_soul.write_text("# Wren\n\nI grew up beside the Ashlock canal.\n")
        tokens = site.json_of_each(*(("token", n, *flags) for n, flags in TOKEN_FLAGS.items()))
        site.model, site.tokens = model, dict(zip(TOKEN_FLAGS, tokens, strict=True))
        site.start("--demo")
        with site.signed_in_client() as site.pages:
            yield site


@pytest.fixture
def call(served):
    """Calls the API of a new agent."""
    served.model.requests.clear()
    served.model.script = chats()
    with closing(Api(served.url, served.tokens["all"], f"agent{next(_numbers)}")) as api:
        api("/agents", {"name": api.agent})
        yield api


@pytest.fixture
def over_mcp(call):
    """Gives an MCP client of that agent to a function, and returns what that gives."""

    async def session(use, query, headers):
        url = f"{call.url}/agents/{call.agent}/mcp{query}"
        headers = {"Authorization": f"Bearer {call.token}", **dict(headers)}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            return await use(client)

    return lambda use, query="", headers=(): asyncio.run(session(use, query, headers))
