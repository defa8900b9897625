"""Standard input and output for the MCP SDK, with the limits and the repair that its own lack."""

import json
import os
import re
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio
from pydantic_core import from_json

from pageout import limits
from pageout.conversation.entry import TOO_DEEP, check_depth
from pageout.errors import BadInput
from pageout.mcp import surrogates

_ID = re.compile(rb'"id"\s*:\s*(0|[1-9]\d{0,19}|"[\w.:-]{1,100}")')
_MEGABYTE = 2**20
# A request's id is looked for in this many bytes at each end of a line that cannot be parsed.
_END_BYTES = 200
# The levels that JSON-RPC may put around a history, which do not count towards the history's depth.
_ENVELOPE_DEPTH = 10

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
        self._file = anyio.wrap_file(os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    async def write(self, line: str) -> None:
        if surrogates.client_sends_them():
            line = surrogates.restore_in_json(line)
        await self._file.write(line.encode())

    async def flush(self) -> None:
        await self._file.flush()


def _read_line() -> str:
    data = sys.stdin.buffer.readline(limits.REQUEST_BYTES)
    is_too_long = len(data) == limits.REQUEST_BYTES and not data.endswith(b"\n")
    if is_too_long:
        megabytes = limits.REQUEST_BYTES // _MEGABYTE
        cause = f"A request holds at most {megabytes} MB. Compact sooner, or use `pageout import`."
        return _refusal(data[:_END_BYTES], _skip_line(data[-_END_BYTES:]), cause)
    try:
        from_json(data)
    except ValueError:
        return _repair(data)
    return data.decode()


def _repair(data: bytes) -> str:
    """Mend a line with a lone surrogate, and refuse one nested too deeply. The SDK says only "Parse error" to both."""
    line = data.decode("utf-8-sig", errors="replace")
    try:
        return json.dumps(_hide_surrogates(json.loads(line)))
    except (BadInput, RecursionError):
        return _refusal(data[:_END_BYTES], data[-_END_BYTES:], TOO_DEEP)
    except ValueError:
        return line


def _hide_surrogates(request: Any) -> Any:
    # For its check of the depth.
    well_formed(request)
    return surrogates.in_every_string(surrogates.hide, request)


def as_sent(arguments: dict[str, Any]) -> Any:
    """A call's arguments with their lone surrogates."""
    if not surrogates.client_sends_them():
        return arguments
    return surrogates.in_every_string(surrogates.restore, arguments)


def for_the_client(structured: dict[str, Any]) -> Any:
    """A history that the SDK can write. A client that sends lone surrogates gets them back."""
    if surrogates.client_sends_them():
        return surrogates.in_every_string(surrogates.hide, structured)
    # Only a compaction can bring one in, from the archive.
    if structured["status"] == "compacted":
        return well_formed(structured)
    return structured


def _skip_line(tail: bytes) -> bytes:
    """Read on to the end of the line whose last bytes so far are `tail`, and return its last bytes."""
    while not tail.endswith(b"\n"):
        more = sys.stdin.buffer.readline(_MEGABYTE)
        if not more:
            break
        tail = (tail + more)[-_END_BYTES:]
    return tail


def _refusal(head: bytes, tail: bytes, cause: str) -> str:
    """A call that fails with `cause`, under the id of the request that starts with `head` and ends with `tail`."""
    params = {"name": "compact", "arguments": {REFUSAL: cause}}
    return json.dumps({"jsonrpc": "2.0", "id": _request_id(head, tail), "method": "tools/call", "params": params})


def _request_id(head: bytes, tail: bytes) -> Any:
    before_params, _, _ = head.partition(b'"params"')
    ids_in_head = _ID.findall(before_params)
    if ids_in_head:
        return json.loads(ids_in_head[0])
    ids_in_tail = _ID.findall(tail)
    if ids_in_tail:
        return json.loads(ids_in_tail[-1])
    return 0


def well_formed(value: Any, depth: int = -_ENVELOPE_DEPTH) -> Any:
    """A JSON value with U+FFFD for each lone surrogate, since one in a reply would end the server."""
    if isinstance(value, str):
        if value.isascii():
            return value
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    check_depth(depth)
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [well_formed(item, depth + 1) for item in value]
    return value
