"""Standard input for the MCP SDK, with the limits and the repair that its own reader lacks."""

import json
import re
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio

from pageout import limits

_SURROGATE = re.compile(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)")
_ID = re.compile(rb'"id"\s*:\s*(\d{1,20}|"[\w.:-]{1,100}")')
REFUSAL = "pageout/refusal"
"""The argument of a call that stands for a request too large to read."""


class Lines:
    """The SDK's parser rejects a whole request for one lone surrogate, so each becomes U+FFFD first."""

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(_read_line, abandon_on_cancel=True):
            yield line


def _read_line() -> str:
    data = sys.stdin.buffer.readline(limits.REQUEST_BYTES)
    if len(data) == limits.REQUEST_BYTES and not data.endswith(b"\n"):
        return _refusal(data[:200], _skip_line(data[-200:]))
    line = data.decode("utf-8-sig", errors="replace")
    if "\\ud" in line or "\\uD" in line:
        return _SURROGATE.sub(lambda match: "\\ufffd" if match[1] else match[0], line)
    return line


def _skip_line(tail: bytes) -> bytes:
    while not tail.endswith(b"\n") and (more := sys.stdin.buffer.readline(2**20)):
        tail = (tail + more)[-200:]
    return tail


def _refusal(head: bytes, tail: bytes) -> str:
    found = _ID.findall(head.partition(b'"params"')[0]) or _ID.findall(tail)[-1:]
    cause = f"A request holds at most {limits.REQUEST_BYTES // 2**20} MB. Compact sooner, or use `pageout import`."
    params = {"name": "compact", "arguments": {REFUSAL: cause}}
    return json.dumps(
        {"jsonrpc": "2.0", "id": json.loads(found[0]) if found else 0, "method": "tools/call", "params": params}
    )


def well_formed(value: Any) -> Any:
    """One lone surrogate in a reply would end the server."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    return [well_formed(item) for item in value] if isinstance(value, list) else value
