"""The MCP server: the agent's tools, and its soul as a resource and a prompt."""

import logging
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port, validate_host
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from brain import prompt
from brain.soul.sources import active_soul
from soulsite import __version__
from soulsite.connect import contacts
from soulsite.connect.callers import Caller, Denied
from soulsite.connect.errors import explain, json_error
from soulsite.connect.models import Contact
from soulsite.connect.threads import in_thread
from soulsite.connect.tools import brain, memory
from soulsite.core.errors import Refusal, log_without_text

TOOLS = brain.TOOLS | memory.TOOLS
SOUL_URI = "soulsite://soul"
INSTRUCTIONS = (
    "This is your soul and your long-term memory. Call static_inject with the person's message "
    "before you answer, and record_turn once you have."
)

Context = ServerRequestContext[Any, Any]

logger = logging.getLogger(__name__)


def build(caller_of: Callable[[Context], Caller]) -> Server[Any]:
    async def list_tools(context: Context, params: Any) -> types.ListToolsResult:
        caller = caller_of(context)
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=not (tool.writes or (tool.leaves_receipt and caller.records)),
                    destructive_hint=tool.destroys,
                    open_world_hint=False,
                ),
            )
            for tool in TOOLS.values()
            if tool.is_open_to(caller)
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            message = f"There is no such tool. The tools are: {', '.join(TOOLS)}."
            raise MCPError(types.INVALID_PARAMS, message)
        text, is_error = await in_thread(
            _call, caller_of(context), params.name, params.arguments or {}
        )
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    async def list_resources(context: Context, params: Any) -> types.ListResourcesResult:
        soul = types.Resource(
            name="soul",
            uri=SOUL_URI,
            mime_type="text/markdown",
            description="The agent's active soul.",
        )
        return types.ListResourcesResult(resources=[soul])

    async def list_templates(context: Context, params: Any) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != SOUL_URI:
            raise MCPError(types.INVALID_PARAMS, f"The only resource is {SOUL_URI}.")
        text = await in_thread(lambda: active_soul(caller_of(context).agent).text)
        soul = types.TextResourceContents(uri=SOUL_URI, mime_type="text/markdown", text=text)
        return types.ReadResourceResult(contents=[soul])

    async def list_prompts(context: Context, params: Any) -> types.ListPromptsResult:
        soul = types.Prompt(name="soul", description="Take on the agent's identity and notes.")
        return types.ListPromptsResult(prompts=[soul])

    async def get_prompt(
        context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != "soul":
            raise MCPError(types.INVALID_PARAMS, "The only prompt is “soul”.")
        text = prompt.as_text(await in_thread(prompt.assemble, caller_of(context).agent))
        return types.GetPromptResult(
            messages=[types.PromptMessage(role="user", content=types.TextContent(text=text))]
        )

    return Server(
        "soulsite",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )


def _call(caller: Caller, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """The text, and whether it tells of an error. The model can read either."""
    try:
        caller.note_contact(Contact.Channel.MCP)
        return TOOLS[name](caller, arguments), False
    except Refusal as refusal:
        return str(refusal), True
    except Exception as error:
        return log_without_text(logger, error, f"the tool {name}"), True


class OverHttp:
    """An ASGI app for every agent. `sessions.run()` must be entered while it serves."""

    def __init__(self, body_limit: int) -> None:
        server = build(lambda context: context.request.scope["caller"])  # type: ignore[union-attr]
        # A token and `_check_origin` keep other sites out, so any host name will do.
        self.sessions = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=body_limit
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller = await in_thread(_admit, Request(scope))
        except Exception as error:
            agent, headers = scope["path_params"]["agent"], Request(scope).headers
            await in_thread(contacts.note_refusal, agent, Contact.Channel.MCP, headers, error)
            await json_error(*explain(error))(scope, receive, send)
        else:
            await self.sessions.handle_request({**scope, "caller": caller}, receive, send)


def _check_origin(origin: str | None) -> None:
    """Only a browser sends one. "*" is no match, or any site could point its own name here."""
    host, _ = split_domain_port((origin or "").partition("://")[2])
    if origin and not validate_host(host, set(settings.ALLOWED_HOSTS) - {"*"}):
        raise Denied(
            403, "A page of another site cannot use MCP. SOUL_ALLOWED_HOSTS admits a host."
        )


def _admit(request: Request) -> Caller:
    agent, headers = request.path_params["agent"], request.headers
    _check_origin(headers.get("origin"))
    caller = Caller.from_header(headers.get("authorization", ""), agent)
    (caller := caller.speaking_for(request.query_params, headers)).note_contact(Contact.Channel.MCP)
    return caller
