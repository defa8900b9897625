"""Hashes by which an entry is recognised when it is sent again."""

import hashlib
import json

from pageout.conversation.entry import Entry, strings
from pageout.files import utf8
from pageout.redaction.placeholders import redact
from pageout.wires.media import is_opaque

LINK = 12
"""A call and its result share this many leading characters, which depend on the call id alone."""
_REMEMBERED = 20_000

_known: dict[tuple[object, ...], str] = {}


def digest(text: str, length: int = 24) -> str:
    return hashlib.sha256(utf8(text)).hexdigest()[:length]


def fingerprint(entry: Entry) -> str:
    """Ignores `cache_control`, key order, string or list form and the wire format. Secrets are not part of it."""
    kind = "user" if entry.kind == "context" else entry.kind
    detail = _detail(entry)
    key = kind, entry.call_id, hash(entry.text), len(entry.text), hash(detail)
    if (found := _known.get(key)) is None:
        if len(_known) > _REMEMBERED:
            _known.clear()
        found = digest(f"{kind}\0{_content(entry, detail)}")
        if entry.kind in ("call", "result"):
            found = digest(entry.call_id, LINK) + found[:LINK]
        _known[key] = found
    return found


def _content(entry: Entry, detail: str) -> str:
    if entry.kind == "call":
        # Stores and other languages put keys in an order of their own.
        return entry.tool + redact(json.dumps(entry.arguments, ensure_ascii=False, sort_keys=True, default=str))
    # An unknown block's text follows its key order, and its detail holds all of it.
    return detail if entry.kind == "other" else f"{redact(entry.text).strip()}\0{detail}"


def _detail(entry: Entry) -> str:
    """What tells two entries apart and is not in their text."""
    if entry.kind == "call":
        return _without_strings(entry.arguments)
    if entry.kind != "other" and (entry.shortened or not entry.hidden_tokens):
        return "failed" if entry.failed else ""
    inner = entry.block.get("content", entry.block) if isinstance(entry.block, dict) else None
    parts = entry.block if entry.kind == "other" else inner
    return entry.call_id + "\n".join(
        sorted(
            string if is_opaque(string) else redact(string)
            for part in (parts if isinstance(parts, list) else [parts])
            for string in strings({**part, "cache_control": None} if isinstance(part, dict) else part)
        )
    )


def _without_strings(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_without_strings(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_without_strings, value)) + "]"
    return "" if isinstance(value, str) else json.dumps(value)
