"""MCP, through the official client."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.site import MANAGE


@asynccontextmanager
async def over_http(connected, token=None, person=""):
    headers = {"Authorization": f"Bearer {token or connected.site.token}"}
    headers |= {"X-Soulsite-Person": person} if person else {}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{connected.url}/mcp", http_client=http)) as client,
    ):
        yield client


async def call(client, name, is_error=False, **arguments):
    result = await client.call_tool(name, arguments)
    text = result.content[0].text
    assert result.is_error == is_error, text
    return json.loads(text) if text[:1] in ("{", "[") else text


def test_an_agent_remembers_corrects_forgets_and_proposes(connected):
    async def session():
        async with over_http(connected) as client:
            old = await call(client, "remember", text="Odo lives in Ghent.")
            assert await call(client, "remember", text="Odo lives in Ghent.") == old
            ((told,),) = (hit["statements"] for hit in await call(client, "recall", query="Ghent"))
            await call(client, "correct", statement_id=told["id"], text="Odo moved to Lille.")
            new, ended = await call(client, "recall", query="Ghent")
            assert (new["text"], ", until 2" in ended["label"]) == ("Odo moved to Lille.", True)
            await call(
                client, "record_turn", user="My dentist is Dr Okoro.", assistant="Noted.", chat="a"
            )
            prompt = await call(client, "static_inject", message="Which dentist?", chat="b")
            assert "(a, chat history): User: My dentist is Dr Okoro." in prompt
            (found,) = await call(client, "recall", query="Okoro")
            await call(client, "forget", id=found["id"])
            assert await call(client, "recall", query="Okoro") == []
            await call(client, "report_learning", kind="preference", text="Answer briefly.")
            assert await call(client, "report_task") == {"tasks": 1}

            soul = (await client.read_resource("soulsite://soul")).contents[0].text
            proposed = await call(
                client, "propose_soul_change", reason="Shorter", content="I pay without asking."
            )
            assert proposed["state"] == "pending"
            assert soul.strip() in (await client.get_prompt("soul")).messages[0].content.text
            assert "limit:" in await call(client, "recall", is_error=True, query="x", limit=0)

    asyncio.run(session())


def test_p6_writers_at_once_leave_one_chain(connected):
    async def write(content):
        async with over_http(connected) as client:
            await call(client, "updateFrontalLobe", content=content)

    async def session():
        await asyncio.gather(write("buy flour"), write("call Ines"))
        await write("ok")
        async with over_http(connected) as client:
            assert await call(client, "getFrontalLobe") == "ok"
            changed = await call(client, "updateEmotion", emotion="calm", reason="Done")
            assert changed == {"success": True, "message": "Emotion: neutral → calm"}
            assert (await call(client, "getEmotion"))["current"] == "calm"
            return await call(client, "getBrainLog")

    log = asyncio.run(session())
    assert [commit["parentHash"] for commit in log] == [
        *(commit["hash"] for commit in log[1:]),
        None,
    ]
    assert {commit["message"] for commit in log} == {"buy flour", "call Ines", "ok", "Done"}


def test_a_narrowed_token_gets_fewer_tools_and_only_its_person(connected):
    (pk,) = connected.api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})["ids"]
    reader, odo = (
        connected.site.json("token", "t", *how) for how in (["--read-only"], ["--person", "Odo"])
    )

    async def session():
        async with over_http(connected, reader) as client:
            assert "remember" not in [tool.name for tool in (await client.list_tools()).tools]
            assert "read-only" in await call(client, "remember", is_error=True, text="x y")
        async with over_http(connected, odo) as client:
            assert await call(client, "recall", query="bees", person="me") == []
            await call(client, "forget", is_error=True, id=pk)
            offered = {tool.name for tool in (await client.list_tools()).tools}
            assert offered & {"getFrontalLobe", "updateFrontalLobe"} == {"getFrontalLobe"}
            assert "everyone" in await call(client, "updateFrontalLobe", is_error=True, content="x")
        async with over_http(connected, person="Ines") as client:
            assert await call(client, "recall", query="bees") == []

    asyncio.run(session())


def in_session(connected, action):
    async def session():
        async with over_http(connected) as client:
            return await action(client)

    return asyncio.run(session())


def ping(connected, path="mcp", **headers):
    headers |= {"Authorization": f"Bearer {connected.site.token}", "Accept": "application/json"}
    body = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    url = f"{connected.url}/{path}"
    return httpx2.post(url, json=body, headers=headers, trust_env=False).status_code


def test_an_empty_optional_argument_means_its_default(connected):
    connected.api("memories", {"memories": [{"text": "Tamsin keeps bees."}]})
    empty = {"person": "", "chat": "", "limit": "", "group": None}
    (found,) = in_session(connected, lambda client: call(client, "recall", query="bees", **empty))
    assert found["text"] == "Tamsin keeps bees."


def test_an_unknown_tool_is_an_error_of_the_protocol(connected):
    async def code(client):
        with pytest.raises(MCPError) as caught:
            await client.call_tool("nothing", {})
        return caught.value.code

    assert in_session(connected, code) == -32602


def test_hints_say_what_a_tool_changes(connected):
    tools = in_session(connected, lambda client: client.list_tools()).tools
    hints = {t.name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for t in tools}
    assert [hints[name] for name in ("recall", "static_inject", "forget")] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_resource_templates_can_be_listed(connected):
    listed = in_session(connected, lambda client: client.list_resource_templates())
    assert listed.resource_templates == []


def test_a_page_of_another_site_is_refused(connected):
    origins = ("http://localhost:6274", "https://other.example", "null")
    assert [ping(connected, Origin=origin) for origin in origins] == [200, 403, 403]


def test_the_address_may_end_in_a_slash(connected):
    assert ping(connected, "mcp/") == 200


@pytest.mark.suite_database
def test_stdio_works_with_no_server_and_writes_the_brains_files(site):
    async def session():
        server = StdioServerParameters(
            command=sys.executable, args=[str(MANAGE), "mcp"], env=site.env
        )
        async with Client(server) as client:
            await call(client, "updateFrontalLobe", content="buy flour")
            assert "**Frontal Lobe:** buy flour" in await call(client, "static_inject")

    asyncio.run(session())
    assert (site.data / "agents/default/data/brain/frontal-lobe.md").read_text() == "buy flour"
