"""The MCP server for any transport, and how it is run on standard input and output."""

import gc
import signal
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pageout.conversation import tokens
from pageout.error_log import log_error
from pageout.errors import BadInput, PageoutError
from pageout.hosts import HOST_NAMES
from pageout.mcp.callers import Callers, Context, LocalCallers
from pageout.mcp.repair import as_sent, for_the_client, well_formed
from pageout.mcp.resources_and_prompts import Extras
from pageout.mcp.transport import REFUSAL, Lines, Replies
from pageout.mcp.worker import in_thread
from pageout.monitoring.observation import observation
from pageout.protocols import Host
from pageout.redaction.lazy_pattern import compile_patterns
from pageout.stores import load_default_store
from pageout.tools import definitions, manual

Params = TypeVar("Params")
Result = TypeVar("Result")
Handler = Callable[[Context, Params], Awaitable[Result]]

# Catching up on a host's log fills Pageout's own store and changes nothing that the caller can see.
_READ_ONLY = ("prune_preview", "checkpoint_read", "transcript_search")
_CLAUDE_CODE_META = {"anthropic/alwaysLoad": True, "anthropic/maxResultSizeChars": 500_000}
# Background work starts late enough for the reply that a host is waiting for to go out first.
_WARM_UP_DELAY_SECONDS = 0.1
_INDEXING_DELAY_SECONDS = 0.2

_stopped = threading.Event()


class Tools:
    """Lists the tools, and runs each call on the session that it is about."""

    def __init__(self, callers: Callers) -> None:
        self.callers = callers

    async def list_tools(self, context: Context, _: Any) -> types.ListToolsResult:
        offered = definitions.definitions(self.callers.scope(context), self.callers.is_automatic())
        summariser_is_on = self.callers.summariser_is_on()
        return types.ListToolsResult(tools=[_tool(definition, summariser_is_on) for definition in offered])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return await in_thread(lambda: self._call(context, params), context.session.report_progress)
        except Exception as error:
            # A tool name that is not one of ours is the model's text.
            event = params.name if params.name in manual.TOOLS else context.method
            await self._log(error, context, event)
            if not isinstance(error, PageoutError):
                raise
            return types.CallToolResult(content=[_text(str(error))], is_error=True)

    def logged(self, handler: Handler[Params, Result]) -> Handler[Params, Result]:
        """The same handler, with its errors added to the error log."""

        async def handle(context: Context, params: Params) -> Result:
            try:
                return await handler(context, params)
            except Exception as error:
                await self._log(error, context, context.method)
                raise

        return handle

    async def _log(self, error: Exception, context: Context, event: str) -> None:
        observation().error = error
        host = ""
        # The host's adapter may be the very thing that failed.
        with suppress(Exception):
            host = _known_name(self.callers.host(context))
        await anyio.to_thread.run_sync(log_error, error, "mcp", event, host)

    def _call(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        arguments = params.arguments or {}
        if arguments.get(REFUSAL):
            raise BadInput(arguments[REFUSAL])
        session, reply = self.callers.run(context, params.name, as_sent(arguments))
        observation().note_reply(reply.structured, reply.hits)
        if reply.structured and reply.structured["status"] == "compacted":
            _run_later("indexing", session.index_words, _INDEXING_DELAY_SECONDS)
        images = [types.ImageContent(type="image", mime_type=kind, data=data) for kind, data in reply.images]
        result = types.CallToolResult(content=[_text(reply.text), *images])
        if not reply.structured:
            return result
        # The SDK also takes a result in its wire form, which spares it a copy of the whole history.
        dumped = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        dumped["structuredContent"] = for_the_client(reply.structured, arguments)
        return cast(types.CallToolResult, dumped)


def _known_name(host: Host) -> str:
    """The host's name for the error log. Any name but ours is the client's own text, and is left out."""
    if host.name in HOST_NAMES:
        return host.name
    return ""


def _tool(definition: definitions.Definition, summariser_is_on: bool) -> types.Tool:
    name = definition.name
    is_read_only = name in _READ_ONLY
    calls_an_api = name == "compact" and summariser_is_on
    hints = types.ToolAnnotations(read_only_hint=is_read_only, open_world_hint=calls_an_api)
    if not is_read_only:
        hints.destructive_hint = False
    return types.Tool(
        name=name,
        description=definition.description,
        input_schema=definition.schema,
        annotations=hints,
        _meta=_CLAUDE_CODE_META,
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=well_formed(text))


def _run_later(job: str, work: Callable[[], None], seconds: float) -> None:
    """Do in the background what the next call would otherwise wait for."""

    def run() -> None:
        try:
            work()
        except Exception as error:
            # An interpreter that is exiting refuses new threads, which is no fault of the work.
            if _stopped.is_set():
                return
            log_error(error, "background", job)
            # The next call meets an expected error again, and reports it.
            if not isinstance(error, PageoutError):
                raise

    timer = threading.Timer(seconds, run)
    timer.daemon = True
    timer.start()


def warm_up() -> None:
    """Load the modules and the tokenizer that the first call needs."""
    import pageout.operations.compact_without_store
    import pageout.operations.find_session
    import pageout.operations.heal
    import pageout.operations.search
    import pageout.tools.calls  # noqa: F401
    from pageout.archive.views.sealing import seal

    load_default_store()
    compile_patterns()
    tokens.encoding()
    # The cipher takes a while to start.
    seal(None, bytes(32))
    # The collector would otherwise walk every imported object again and again during a large call.
    gc.freeze()


def _warm_up_with_store() -> None:
    from pageout.session import Session

    warm_up()
    # The first call meets such an error again, and reports it.
    with suppress(PageoutError):
        Session().exists()


def _resources_and_prompts(tools: Tools) -> dict[str, Any]:
    extras = Extras(tools.callers)
    return {
        "on_list_resources": tools.logged(extras.list_resources),
        "on_list_resource_templates": tools.logged(extras.list_resource_templates),
        "on_read_resource": tools.logged(extras.read_resource),
        "on_list_prompts": tools.logged(extras.list_prompts),
        "on_get_prompt": tools.logged(extras.get_prompt),
    }


def build_server(callers: Callers, offers_extras: bool = True) -> Server[Any]:
    """The tools and, with `offers_extras`, the resources and prompts."""
    tools = Tools(callers)
    extras = {}
    if offers_extras:
        extras = _resources_and_prompts(tools)
    server = Server(
        "pageout",
        version=version("pageout"),
        instructions=manual.instructions(callers.is_automatic()),
        on_list_tools=tools.logged(tools.list_tools),
        on_call_tool=tools.call_tool,
        **extras,
    )
    # No argument travels in a header. To learn that, the SDK would list the tools before every call over HTTP.
    server.get_tool_input_schema = lambda _: None
    # The SDK's own makes a span of each call, which quotes the client's text.
    server.middleware.clear()
    return server


async def _run(host: str | None, scope: str | None) -> None:
    # Resources and prompts list other conversations, so a server that confines its callers has none.
    server = build_server(LocalCallers(host, scope), offers_extras=not scope)
    _run_later("warm-up", _warm_up_with_store, _WARM_UP_DELAY_SECONDS)
    stdin, stdout = cast("anyio.AsyncFile[str]", Lines()), cast("anyio.AsyncFile[str]", Replies())
    async with stdio_server(stdin, stdout) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve(host: str | None = None, scope: str | None = None) -> None:
    """Serve until standard input ends."""
    # Python cannot exit while a thread waits for standard input. The store is safe to kill at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        anyio.run(_run, host, scope)
    finally:
        _stopped.set()
