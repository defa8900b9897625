"""Hashes by which an entry is recognised when it is sent again."""

import hashlib
import json

from pageout.archive.records import LINK_CHARS
from pageout.archive.rewriting import redact_arguments
from pageout.conversation.entry import Entry, strings
from pageout.conversation.text_cache import TextCache
from pageout.files import utf8
from pageout.redaction.custom import current_patterns
from pageout.redaction.placeholders import redact
from pageout.wires.media import is_opaque

_HASH_CHARS = 24

_cache = TextCache[str]()


def digest(text: str, length: int = _HASH_CHARS) -> str:
    return hashlib.sha256(utf8(text)).hexdigest()[:length]


def fingerprint(entry: Entry) -> str:
    """An entry's hash. It ignores `cache_control`, key order, string or list form, the wire format and secrets."""
    detail = _detail(entry)
    variant = entry.kind, entry.call_id, hash(detail), current_patterns()
    found = _cache.get(entry.text, variant)
    if found is None:
        found = _hash(entry, detail)
        _cache.put(entry.text, found, variant)
    return found


def _hash(entry: Entry, detail: str) -> str:
    kind = "user" if entry.kind == "context" else entry.kind
    found = digest(f"{kind}\0{_content(entry, detail)}")
    if kind in ("call", "result"):
        return digest(entry.call_id, LINK_CHARS) + found[: _HASH_CHARS - LINK_CHARS]
    return found


def _content(entry: Entry, detail: str) -> str:
    if entry.kind == "call":
        # Stores and other languages put keys in an order of their own.
        return entry.tool + json.dumps(redact_arguments(entry.arguments), ensure_ascii=False, sort_keys=True)
    if entry.kind == "other":
        # An unknown block's text follows its key order, and its detail holds all of it.
        return detail
    return f"{redact(entry.text).strip()}\0{detail}"


def _detail(entry: Entry) -> str:
    """What tells two entries apart and is not in their text."""
    if entry.kind == "call":
        return _without_strings(entry.arguments)
    if entry.kind == "other":
        return entry.call_id + _sorted_strings(entry.block)
    if entry.shortened or not entry.hidden_tokens:
        return "failed" if entry.failed else ""
    if isinstance(entry.block, dict):
        return entry.call_id + _sorted_strings(entry.block.get("content", entry.block))
    return entry.call_id


def _sorted_strings(parts: object) -> str:
    """Every string in one part or a list of parts, redacted, in an order that does not depend on the keys'."""
    if not isinstance(parts, list):
        parts = [parts]
    found = []
    for part in parts:
        if isinstance(part, dict):
            part = {**part, "cache_control": None}
        for string in strings(part):
            found.append(string if is_opaque(string) else redact(string))
    return "\n".join(sorted(found))


def _without_strings(value: object) -> str:
    if isinstance(value, str):
        return ""
    if isinstance(value, dict):
        fields = []
        for key, item in value.items():
            fields.append(f"{key}:{_without_strings(item)}")
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_without_strings, value)) + "]"
    return json.dumps(value)
