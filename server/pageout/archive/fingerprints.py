"""Hashes by which an entry is recognised when it is sent again."""

import hashlib
import json

from pageout.archive.records import LINK_CHARS
from pageout.archive.rewriting import redact_arguments
from pageout.conversation.entry import Entry, strings
from pageout.conversation.kept_out import kept_out_version, without_forgotten
from pageout.conversation.text_cache import TextCache
from pageout.files import utf8
from pageout.redaction.custom import current_patterns
from pageout.redaction.placeholders import redact
from pageout.wires.fields import content_of, without_marks
from pageout.wires.media import is_opaque

FORGOTTEN = "[forgotten]"
_HASH_CHARS = 24

_cache = TextCache[str]()
_with_keys_sorted = json.JSONEncoder(ensure_ascii=False, sort_keys=True, check_circular=False).encode


def digest(text: str, length: int = _HASH_CHARS) -> str:
    return hashlib.sha256(utf8(text)).hexdigest()[:length]


def fingerprint(entry: Entry) -> str:
    """An entry's hash.

    It ignores `cache_control`, key order, string or list form, the wire format, secrets and forgotten text.
    """
    variant = entry.kind, entry.call_id, hash(_detail(entry)), current_patterns(), kept_out_version()
    found = _cache.get(entry.text, variant)
    if found is None:
        found = fingerprint_once(entry)
        _cache.put(entry.text, found, variant)
    return found


def fingerprint_once(entry: Entry) -> str:
    """The same, for an entry that this process is unlikely to see again."""
    kind = "user" if entry.kind in ("context", "output") else entry.kind
    found = digest(f"{kind}\0{without_forgotten(_content(entry))}")
    if kind in ("call", "result"):
        return digest(entry.call_id, LINK_CHARS) + found[: _HASH_CHARS - LINK_CHARS]
    return found


def has_forgotten_text(entry: Entry) -> bool:
    """Whether a placeholder for forgotten text goes into the entry's hash."""
    return FORGOTTEN in without_forgotten(_content(entry))


def _content(entry: Entry) -> str:
    if entry.kind == "call":
        # Stores and other languages put keys in an order of their own.
        arguments = _with_keys_sorted(redact_arguments(entry.arguments))
        return entry.tool + without_forgotten(arguments, "arguments")
    if entry.kind == "other":
        # An unknown block's text follows its key order, and its detail holds all of it.
        return _detail(entry)
    return f"{redact(entry.text).strip()}\0{_detail(entry)}"


def _detail(entry: Entry) -> str:
    """What tells two entries apart and is not in their text."""
    if entry.kind == "call":
        return _without_strings(entry.arguments)
    if entry.kind == "other":
        return entry.call_id + _sorted_strings(entry.block)
    if entry.shortened or not entry.hidden_tokens:
        return "failed" if entry.failed else ""
    if isinstance(entry.block, dict):
        return entry.call_id + _sorted_strings(content_of(entry.block))
    return entry.call_id


def _sorted_strings(parts: object) -> str:
    """Every string in one part or a list of parts, redacted, in an order that does not depend on the keys'."""
    if not isinstance(parts, list):
        parts = [parts]
    found = []
    for part in parts:
        if isinstance(part, dict):
            part = without_marks(part)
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
    return repr(value)
