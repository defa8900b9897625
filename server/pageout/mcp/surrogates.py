"""Carry lone surrogates past the MCP SDK, which can neither read nor write one.

JavaScript makes them when it cuts a text inside an emoji. Between standard input and output each travels as a marker.
"""

import re
import secrets
import threading
from collections.abc import Callable
from typing import Any

# Random, so that no text can pass for one.
_MARKER = f"surrogate-{secrets.token_hex(16)}-"
_MARKED = re.compile(f"{_MARKER}(d[0-9a-f]{{3}})")
_LONE = re.compile("[\ud800-\udfff]")

_seen = threading.Event()


def hide(text: str) -> str:
    hidden, count = _LONE.subn(lambda lone: f"{_MARKER}{ord(lone[0]):x}", text)
    if count:
        _seen.set()
    return hidden


def client_sends_them() -> bool:
    """Only such a client gets any back: others may fail on a reply that has one."""
    return _seen.is_set()


def restore(text: str) -> str:
    return _MARKED.sub(lambda marked: chr(int(marked[1], 16)), text)


def restore_in_json(line: str) -> str:
    return _MARKED.sub(r"\\u\1", line)


def in_every_string(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): in_every_string(change, item) for key, item in value.items()}
    if isinstance(value, list):
        return [in_every_string(change, item) for item in value]
    return value
