"""Rewrite the text inside a block, and leave alone what makes it a valid block."""

from collections.abc import Callable, Sequence
from typing import Any

from pageout.archive.records import Place
from pageout.conversation.entry import check_depth
from pageout.errors import BadInput
from pageout.redaction.placeholders import redact_field
from pageout.wires.fields import BYTES, MEDIA, STRUCTURE, is_free_form
from pageout.wires.media import is_opaque

_VALUE_FIELDS = ("value", "Value", "ParameterValue")
_NAME_FIELDS = ("name", "Name", "key", "Key", "ParameterKey")
# A string under any other name is text, and that name is its label.
_SPECIAL_FIELDS = frozenset({*MEDIA, BYTES, *_VALUE_FIELDS})
_PAIR = 2
# The levels of a record and a block that lie around the caller's own values.
_OUTER_LEVELS = 3


def rewrite(
    value: Any,
    text: Callable[[str, str], str],
    media: Callable[[str, Place], str],
    place: Place,
    free: bool = False,
    label: str = "",
) -> Any:
    """A copy of `value` in which `text` has replaced each text, and `media` each image or other opaque string.

    `text` also gets the name of what the text is: its `label`, or else its field's name. Within a tool's own
    JSON, which is `free`, everything is text, names too.
    """
    if isinstance(value, str):
        name = str(place[-1]) if place else ""
        if name == BYTES or (not free and name in MEDIA and is_opaque(value)):
            return media(value, place)
        return text(value, label or name)
    check_depth(len(place) - _OUTER_LEVELS)
    if isinstance(value, dict):
        copy = {}
        for key, item in value.items():
            is_string = isinstance(item, str)
            if is_string and not free and key in STRUCTURE:
                copy[key] = item
                continue
            name = text(str(key), "") if free else key
            if is_string and key not in _SPECIAL_FIELDS:
                copy[name] = text(item, str(key))
            else:
                label = _label_in(value) if key in _VALUE_FIELDS else ""
                copy[name] = rewrite(item, text, media, [*place, key], free or is_free_form(value, key), label)
        return copy
    if isinstance(value, list | tuple):
        items = []
        for index, item in enumerate(value):
            items.append(rewrite(item, text, media, [*place, index], free, _label_in_list(value, index)))
        return items
    if free and place and type(value) is int:
        return _rewrite_number(value, label or str(place[-1]), text)
    if value is None or isinstance(value, int | float):
        return value
    raise BadInput(f"A message holds a {type(value).__name__}, which is not JSON. Convert it to text or base64.")


def _label_in(fields: dict[Any, Any]) -> str:
    """A value's name may be a field beside it, as in the `env` of a Kubernetes container."""
    for field in _NAME_FIELDS:
        if isinstance(fields.get(field), str):
            return str(fields[field])
    return ""


def _label_in_list(items: Sequence[Any], index: int) -> str:
    """The option before an argument, or the name in a pair."""
    if index and isinstance(items[index - 1], str):
        before: str = items[index - 1]
        is_pair = len(items) == _PAIR and before.isupper()
        if before.startswith("-") or is_pair:
            return before
    return ""


def _rewrite_number(number: int, name: str, text: Callable[[str, str], str]) -> int | str:
    """A PIN may be a number. It becomes text only if it has to change."""
    rewritten = text(str(number), name)
    if rewritten == str(number):
        return number
    return rewritten


def redact_arguments(arguments: Any) -> Any:
    """A call's arguments as they are stored."""
    return rewrite(arguments, redact_field, keep_media, [], free=True)


def keep_media(data: str, _: Place) -> str:
    return data
