"""Standard input and output for the MCP SDK, with the limits and the repair that its own lack."""

import json
import os
import sys
from collections.abc import AsyncIterator

import anyio

from pageout import limits
from pageout.errors import BadInput
from pageout.mcp import surrogates
from pageout.mcp.repair import END_BYTES, TOO_LARGE, is_readable, repair, request_id

_MEGABYTE = 2**20

REFUSAL = "pageout/refusal"
"""The argument of a call that stands for a request that cannot be read."""


class Lines:
    """The lines of standard input. One that is too long or too deep is replaced by a call that fails with the cause."""

    async def __aiter__(self) -> AsyncIterator[str]:
        while True:
            line = await anyio.to_thread.run_sync(_read_line, abandon_on_cancel=True)
            if not line:
                return
            yield line


class Replies:
    """Standard output. From now on, whatever else is printed goes to standard error."""

    def __init__(self) -> None:
        self._file = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    async def write(self, line: str) -> None:
        await anyio.to_thread.run_sync(self._send, line)

    async def flush(self) -> None:
        """`write` has done so, which spares the reply a second change of thread."""

    def _send(self, line: str) -> None:
        self._file.write(surrogates.restore_in_json(line).encode())
        self._file.flush()


def _read_line() -> str:
    data = sys.stdin.buffer.readline(limits.REQUEST_BYTES)
    is_too_long = len(data) == limits.REQUEST_BYTES and not data.endswith(b"\n")
    if is_too_long:
        return _refusal(data[:END_BYTES], _skip_line(data[-END_BYTES:]), TOO_LARGE)
    if is_readable(data):
        return data.decode()
    try:
        return repair(data)
    except BadInput as error:
        return _refusal(data[:END_BYTES], data[-END_BYTES:], str(error))


def _skip_line(tail: bytes) -> bytes:
    """Read on to the end of the line whose last bytes so far are `tail`, and return its last bytes."""
    while not tail.endswith(b"\n"):
        more = sys.stdin.buffer.readline(_MEGABYTE)
        if not more:
            break
        tail = (tail + more)[-END_BYTES:]
    return tail


def _refusal(head: bytes, tail: bytes, cause: str) -> str:
    """A call that fails with `cause`, under the id of the request that starts with `head` and ends with `tail`."""
    params = {"name": "compact", "arguments": {REFUSAL: cause}}
    return json.dumps({"jsonrpc": "2.0", "id": request_id(head, tail), "method": "tools/call", "params": params})
