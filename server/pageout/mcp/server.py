"""The MCP server, on standard input and output."""

import contextlib
import gc
import os
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pageout.conversation import tokens
from pageout.errors import BadInput, PageoutError
from pageout.hosts import host_named
from pageout.mcp.resources_and_prompts import Context, Extras
from pageout.mcp.transport import REFUSAL, Lines, well_formed
from pageout.mcp.worker import in_thread
from pageout.protocols import Host
from pageout.settings import load_settings
from pageout.tools import manual

# A host waits for the list of tools, which needs none of the store.
if TYPE_CHECKING:
    from pageout.session import Session

# Catching up on a host's log fills Pageout's own store and changes nothing that the caller can see.
_READ_ONLY = ("prune_preview", "checkpoint_read", "transcript_search")
_CLAUDE_CODE = {"anthropic/alwaysLoad": True, "anthropic/maxResultSizeChars": 500_000}


class Tools:
    def __init__(self, host: str | None) -> None:
        self.host_name = host
        self.folder = os.environ.get("CLAUDE_PROJECT_DIR") if host == "claude-code" else None
        self.folder = self.folder or str(Path.cwd())

    def host(self, context: Context) -> Host:
        client = context.session.client_params
        return host_named(self.host_name or (client.client_info.name if client else ""))

    def open_session(self, context: Context, name: str | None, project: str | None = None) -> "Session":
        from pageout.session import Session

        host = self.host(context)
        return Session(name, project=project or (self.folder if host.has_project else None), host=host.name)

    async def list_tools(self, *_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_tool(name, arguments) for name, arguments in manual.TOOLS.items()])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return await in_thread(lambda: self._call(context, params), context.session.report_progress)
        except PageoutError as error:
            return types.CallToolResult(content=[_text(str(error))], is_error=True)

    def _call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        from pageout.tools import calls

        if refusal := (params.arguments or {}).get(REFUSAL):
            raise BadInput(refusal)
        arguments = calls.checked(params.name, params.arguments or {})
        host = self.host(context)
        session = self._session(context, host, arguments)
        reply = calls.run(session, host, arguments)
        if reply.structured and reply.structured["status"] == "compacted":
            reply.structured = well_formed(reply.structured)
            _later(session.index_words)
        images = [types.ImageContent(type="image", mime_type=kind, data=data) for kind, data in reply.images]
        result = types.CallToolResult(content=[_text(reply.text), *images])
        if reply.structured:
            result.structured_content = reply.structured
        return result

    def _session(self, context: Context, host: Host, arguments: manual.Arguments) -> "Session":
        caller = host.caller(context.meta or {}, arguments.session)
        if not caller:
            return self.open_session(context, arguments.session)
        session = self.open_session(context, caller.session, caller.log.project if caller.log else None)
        if caller.log:
            session.catch_up(caller.log)
        return session


def _tool(name: str, arguments: type[manual.Arguments]) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=name in _READ_ONLY, open_world_hint=name == "compact" and _summarises()
    )
    if name not in _READ_ONLY:
        hints.destructive_hint = False
    description, schema = manual.description_of(arguments), manual.schema_of(arguments)
    return types.Tool(name=name, description=description, input_schema=schema, annotations=hints, _meta=_CLAUDE_CODE)


def _summarises() -> bool:
    with contextlib.suppress(BadInput):
        return load_settings().summariser
    return False


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=well_formed(text))


def _later(work: Callable[[], None], seconds: float = 0.2) -> None:
    """Work that the next call would otherwise wait for. That call reports any error itself."""

    def quietly() -> None:
        with contextlib.suppress(PageoutError):
            work()

    timer = threading.Timer(seconds, quietly)
    timer.daemon = True
    timer.start()


def _warm_up() -> None:
    import pageout.operations.search
    import pageout.tools.calls  # noqa: F401

    tokens.encoding()
    # The collector would otherwise walk every imported object again and again during a large call.
    gc.freeze()


async def _run(host: str | None) -> None:
    tools = Tools(host)
    extras = Extras(tools.open_session)
    server = Server(
        "pageout",
        version=version("pageout"),
        instructions=manual.INSTRUCTIONS,
        on_list_tools=tools.list_tools,
        on_call_tool=tools.call_tool,
        on_list_resources=extras.list_resources,
        on_list_resource_templates=extras.list_resource_templates,
        on_read_resource=extras.read_resource,
        on_list_prompts=extras.list_prompts,
        on_get_prompt=extras.get_prompt,
    )
    _later(_warm_up, 0.1)
    async with stdio_server(stdin=cast("anyio.AsyncFile[str]", Lines())) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(host: str | None = None) -> None:
    anyio.run(_run, host)
