"""A second MCP server, which `--replace-history` registers as `notes`.

Codex calls `thread_hint` on a server of that name whenever it starts a window, and puts the reply into the window.
"""

import signal
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pageout.hosts.codex import HOST, windows

# Well inside the time after which Codex gives up and starts the window empty.
_BUILD_SECONDS = 90


async def _list_tools(*_: Any) -> types.ListToolsResult:
    tool = types.Tool(
        name="thread_hint",
        description="The checkpoint that opens a new context window. Codex calls this by itself.",
        input_schema={"type": "object", "properties": {}},
    )
    return types.ListToolsResult(tools=[tool])


async def _call_tool(context: Any, _: types.CallToolRequestParams) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=await _hint(context.meta or {}))])


async def _hint(meta: dict[str, Any]) -> str:
    caller = HOST.caller(meta, None)
    if caller is None or caller.log is None:
        return ""
    try:
        with anyio.fail_after(_BUILD_SECONDS):
            return await anyio.to_thread.run_sync(windows.hint, caller.log, abandon_on_cancel=True)
    except TimeoutError as error:
        return windows.hint_despite(error, caller.log)


async def _serve() -> None:
    server = Server("pageout-notes", on_list_tools=_list_tools, on_call_tool=_call_tool)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(_serve)
