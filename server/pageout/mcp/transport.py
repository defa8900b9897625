"""Standard input for the MCP SDK, with the limits and the repair that its own reader lacks."""

import json
import re
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio
from pydantic_core import from_json

from pageout import limits
from pageout.conversation.entry import TOO_DEEP, check_depth
from pageout.errors import BadInput

_ID = re.compile(rb'"id"\s*:\s*(0|[1-9]\d{0,19}|"[\w.:-]{1,100}")')
REFUSAL = "pageout/refusal"
"""The argument of a call that stands for a request that cannot be read."""


class Lines:
    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await anyio.to_thread.run_sync(_read_line, abandon_on_cancel=True):
            yield line


def _read_line() -> str:
    data = sys.stdin.buffer.readline(limits.REQUEST_BYTES)
    if len(data) == limits.REQUEST_BYTES and not data.endswith(b"\n"):
        cause = f"A request holds at most {limits.REQUEST_BYTES // 2**20} MB. Compact sooner, or use `pageout import`."
        return _refusal(data[:200], _skip_line(data[-200:]), cause)
    try:
        from_json(data)
    except ValueError:
        return _repaired(data)
    return data.decode()


def _repaired(data: bytes) -> str:
    """The SDK says only "Parse error" to a lone surrogate or to deep nesting."""
    line = data.decode("utf-8-sig", errors="replace")
    try:
        return json.dumps(well_formed(json.loads(line)))
    except (BadInput, RecursionError):
        return _refusal(data[:200], data[-200:], TOO_DEEP)
    except ValueError:
        return line


def _skip_line(tail: bytes) -> bytes:
    while not tail.endswith(b"\n") and (more := sys.stdin.buffer.readline(2**20)):
        tail = (tail + more)[-200:]
    return tail


def _refusal(head: bytes, tail: bytes, cause: str) -> str:
    found = _ID.findall(head.partition(b'"params"')[0]) or _ID.findall(tail)[-1:]
    params = {"name": "compact", "arguments": {REFUSAL: cause}}
    request_id = json.loads(found[0]) if found else 0
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "method": "tools/call", "params": params})


def well_formed(value: Any, depth: int = -10) -> Any:
    """With U+FFFD for each lone surrogate: one in a reply would end the server. The envelope adds some depth."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    check_depth(depth)
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item, depth + 1) for key, item in value.items()}
    return [well_formed(item, depth + 1) for item in value] if isinstance(value, list) else value
