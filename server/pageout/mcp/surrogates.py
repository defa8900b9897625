"""Carry lone surrogates past the MCP SDK, which can neither read nor write one.

JavaScript makes them when it cuts a text inside an emoji. Between request and reply each travels as a marker.
"""

import re
import secrets
from collections.abc import Callable
from typing import Any

# Random, so that no text can pass for one.
_MARKER = f"surrogate-{secrets.token_hex(16)}-"
_MARKED = re.compile(f"{_MARKER}(d[0-9a-f]{{3}})")
_LONE = re.compile("[\ud800-\udfff]")

SENT = f"pageout/{secrets.token_hex(16)}"
"""The argument that is added to a call which held one. Only such a call gets any back: other clients may fail on it."""


def hide(text: str) -> str:
    return _LONE.sub(lambda lone: f"{_MARKER}{ord(lone[0]):x}", text)


def restore(text: str) -> str:
    return _MARKED.sub(lambda marked: chr(int(marked[1], 16)), text)


def restore_in_json(line: str) -> str:
    if _MARKER not in line:
        return line
    return _MARKED.sub(r"\\u\1", line)


def in_every_string(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): in_every_string(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [in_every_string(change, item) for item in value]
    return value
