"""Requests and replies that the MCP SDK cannot carry, on any transport. It says only "Parse error" to them."""

import json
import re
from typing import Any

from pydantic_core import from_json

from pageout import limits
from pageout.conversation.entry import TOO_DEEP, check_depth
from pageout.errors import BadInput
from pageout.mcp import surrogates

_ID = re.compile(rb'"id"\s*:\s*(0|[1-9]\d{0,19}|"[\w.:-]{1,100}")')
# The levels that JSON-RPC may put around a history, which do not count towards the history's depth.
_ENVELOPE_DEPTH = 10

END_BYTES = 200
"""A request's id is looked for in this many bytes at each end of one that cannot be parsed."""
TOO_LARGE = f"A request holds at most {limits.REQUEST_BYTES // 2**20} MB. Compact sooner, or use `pageout import`."


def is_readable(data: bytes) -> bool:
    """Whether the SDK can parse it."""
    try:
        from_json(data)
    except ValueError:
        return False
    return True


def repair(data: bytes) -> str:
    """Mend a request with a lone surrogate. Raises `BadInput` if it is nested too deeply."""
    line = data.decode("utf-8-sig", errors="replace")
    try:
        return json.dumps(_hide_surrogates(json.loads(line)))
    except (BadInput, RecursionError):
        raise BadInput(TOO_DEEP) from None
    except ValueError:
        return line


def _hide_surrogates(request: Any) -> Any:
    if well_formed(request) == request:
        return request
    hidden = surrogates.in_every_string(surrogates.hide, request)
    match hidden:
        case {"method": "tools/call", "params": {"arguments": dict(arguments)}}:
            arguments[surrogates.SENT] = True
    return hidden


def as_sent(arguments: dict[str, Any]) -> Any:
    """A call's arguments with their lone surrogates."""
    if surrogates.SENT not in arguments:
        return arguments
    sent = surrogates.in_every_string(surrogates.restore, arguments)
    del sent[surrogates.SENT]
    return sent


def for_the_client(structured: dict[str, Any], arguments: dict[str, Any]) -> Any:
    """A history that the SDK can write. A call whose arguments held lone surrogates gets them back."""
    if surrogates.SENT in arguments:
        return surrogates.in_every_string(surrogates.hide, structured)
    # A compaction brings them in from the archive, and so does the last one in place of a full history.
    if structured["status"] == "compacted" or structured["messages"] != arguments.get("messages"):
        return well_formed(structured)
    return structured


def request_id(head: bytes, tail: bytes) -> Any:
    """The id of the request that starts with `head` and ends with `tail`, or 0."""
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
