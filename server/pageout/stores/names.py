"""The names under which every store keeps sessions and tool calls."""

import hashlib
import re
from functools import lru_cache

from pageout import limits
from pageout.errors import BadInput

CALL_SECONDS = 24 * 3600
"""How long a call's small value is kept. A call can wait long for the user's approval."""

_READABLE_CHARS = 48
_HASH_CHARS = 12
_CALL_HASH_CHARS = 24
_STEM = re.compile(r"[a-z0-9-]+-[0-9a-f]{12}")
_NAME_LOST = "name-lost-"
_STEMS_CACHED = 256


@lru_cache(maxsize=_STEMS_CACHED)
def file_stem(name: str) -> str:
    """A session's file name: readable, inside the store whatever the name, and distinct where case is ignored."""
    if not name.strip() or len(name) > limits.SESSION_NAME_CHARS or not name.isprintable():
        raise BadInput(f"A session name is 1 to {limits.SESSION_NAME_CHARS} printable characters on one line.")
    if is_alias(name):
        return name.removeprefix(_NAME_LOST)
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_READABLE_CHARS].strip("-")
    if not readable:
        readable = "session"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:_HASH_CHARS]}"


def is_alias(name: str) -> bool:
    """Whether it is the name of a session whose own was lost. It leads to that session even if nothing was."""
    return name.startswith(_NAME_LOST) and is_stem(name.removeprefix(_NAME_LOST))


def is_stem(text: str) -> bool:
    return bool(_STEM.fullmatch(text))


def is_name_of(name: str, stem: str) -> bool:
    try:
        return file_stem(name) == stem
    except BadInput:
        return False


def name_for_stem(stem: str) -> str:
    """A name that leads to an archive whose first line is lost: its own, if the stem spells that out."""
    readable = stem.rpartition("-")[0]
    if file_stem(readable) == stem:
        return readable
    return _NAME_LOST + stem


def call_hash(call_id: str) -> str:
    return hashlib.sha256(call_id.encode(errors="replace")).hexdigest()[:_CALL_HASH_CHARS]
