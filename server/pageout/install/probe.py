"""Start the server as the least helpful host does: in the root folder, with hardly any environment."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO, cast

from pageout.install.launcher import TOOL_NAMES

if TYPE_CHECKING:
    from mcp import Client

Use = Callable[["Client"], Awaitable[str | None]]

_TIMEOUT_SECONDS = 60


def server_problem(host: str, command: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Start the server and call a tool. Returns what went wrong, with its fix, or None."""
    return problem_using(partial(_call_a_tool, host), host, command, env)


def problem_using(use: Use, host: str, command: Sequence[str], env: Mapping[str, str]) -> str | None:
    """Start a server, and return the problem that `use` finds or that keeps it from starting."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        try:
            return asyncio.run(asyncio.wait_for(_use_server(use, command, env, stderr), _TIMEOUT_SECONDS))
        except Exception as error:
            reason = _last_line(stderr) or _reason(error)
            return f"The server does not start ({command[0]}): {reason.rstrip('.')}. Run `pageout install {host}`."


async def _use_server(use: Use, command: Sequence[str], env: Mapping[str, str], stderr: IO[str]) -> str | None:
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env), cwd=Path.home().anchor)
    async with Client(stdio_client(server, errlog=cast(TextIO, stderr))) as client:
        return await use(client)


async def _call_a_tool(host: str, client: "Client") -> str | None:
    listing = await client.list_tools()
    offered = {tool.name for tool in listing.tools}
    missing = [name for name in TOOL_NAMES if name not in offered]
    if missing:
        return f"The server does not offer {', '.join(missing)}. Run `pageout install {host}`."
    result = await client.call_tool("checkpoint_read", {})
    if not result.is_error:
        return None
    return " ".join(block.text for block in result.content if block.type == "text")


def _last_line(file: IO[str]) -> str:
    file.seek(0)
    lines = file.read().strip().splitlines()
    if not lines:
        return ""
    return lines[-1]


def _reason(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0])
    if isinstance(error, TimeoutError):
        return f"no answer in {_TIMEOUT_SECONDS} s"
    return str(error)
