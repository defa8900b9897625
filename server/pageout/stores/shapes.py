"""Whether a JSON value has the fields of a record, each of the right type."""

from collections.abc import Callable
from typing import Any

from pageout.archive.chunks import KINDS, NUMBER_MASK

_REQUIRED = {
    "session": ("version", "name"),
    "entry": ("n", "parent", "hash", "kind", "role", "block"),
    "checkpoint": ("number", "by", "hash", "at"),
    "pruned": ("at", "tokens", "shortened"),
    "row": ("key", "value"),
    "state": ("key", "value"),
    "stand-in": ("key", "value"),
    "head": ("n",),
    "expired": ("through",),
}


def is_record(value: object) -> bool:
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        return False
    required = _REQUIRED.get(value["type"])
    if required is None or not all(map(value.__contains__, required)):
        return False
    for name, field in value.items():
        if name in _CHECKS and not _CHECKS[name](field):
            return False
    if value["type"] == "entry":
        return bool(value["parent"] < value["n"])
    if value["type"] == "row":
        return _is_number(value["value"])
    return value["type"] != "stand-in" or _is_text(value["value"])


def _is_number(value: object) -> bool:
    return isinstance(value, int) and 0 <= value <= NUMBER_MASK


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_integers(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, int) for item in value)


def _is_same(value: object) -> bool:
    match value:
        case [str(), number]:
            return _is_number(number)
    return False


def _is_blob(value: object) -> bool:
    match value:
        case [list(), str(name)]:
            return name.isalnum()
    return False


def _is_spans(value: object) -> bool:
    return isinstance(value, list) and all(map(_is_span, value))


def _is_span(value: object) -> bool:
    match value:
        case [start, end]:
            return _is_number(start) and _is_number(end)
    return False


def _is_place_in_layout(value: object) -> bool:
    match value:
        case [str(), number, str(), *_]:
            return _is_number(number)
    return False


_CHECKS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("version", "n", "parent", "number", "at", "floor", "last", "through"), _is_number),
    **dict.fromkeys(("name", "host", "hash", "role", "format", "tool", "row", "body", "by", "title", "key"), _is_text),
    **dict.fromkeys(("tokens", "shortened", "quoted"), _is_integers),
    "project": lambda value: value is None or _is_text(value),
    "kind": KINDS.__contains__,
    "message": lambda value: isinstance(value, dict),
    "same": _is_same,
    "blobs": lambda value: isinstance(value, list) and all(map(_is_blob, value)),
    "shortened_spans": lambda value: isinstance(value, list) and all(map(_is_spans, value)),
    "layout": lambda value: isinstance(value, list) and all(map(_is_place_in_layout, value)),
}
