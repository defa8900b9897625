"""Start the server as the least helpful host does: in the root folder, with hardly any environment."""

import asyncio
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TextIO, cast

from pageout.install.launcher import TOOL_NAMES

_SECONDS = 60


def server_problem(host: str, command: Sequence[str], env: Mapping[str, str]) -> str | None:
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            return asyncio.run(asyncio.wait_for(_use_server(host, command, env, log), _SECONDS))
        except Exception as error:
            log.seek(0)
            reason = [_reason(error), *log.read().strip().splitlines()][-1].rstrip(".")
            return f"The server does not start ({command[0]}): {reason}. Run `pageout install {host}`."


async def _use_server(host: str, command: Sequence[str], env: Mapping[str, str], log: IO[str]) -> str | None:
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=command[0], args=list(command[1:]), env=dict(env), cwd=Path.home().anchor)
    async with Client(stdio_client(server, errlog=cast(TextIO, log))) as client:
        offered = {tool.name for tool in (await client.list_tools()).tools}
        if missing := [name for name in TOOL_NAMES if name not in offered]:
            return f"The server does not offer {', '.join(missing)}. Run `pageout install {host}`."
        result = await client.call_tool("checkpoint_read", {})
    return " ".join(block.text for block in result.content if block.type == "text") if result.is_error else None


def _reason(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0])
    return f"no answer in {_SECONDS} s" if isinstance(error, TimeoutError) else str(error)
