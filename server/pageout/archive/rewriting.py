"""Rewrite the text inside a block, and leave alone what makes it a valid block."""

from collections.abc import Callable
from typing import Any

from pageout.archive.records import Place
from pageout.conversation.entry import check_depth
from pageout.errors import BadInput
from pageout.wires.media import is_opaque

_STRUCTURE = frozenset({"type", "role", "id", "tool_use_id", "tool_call_id", "call_id", "status", "media_type"})
_MEDIA = frozenset({"data", "url", "image_url", "file_data", "result", "signature", "encrypted_content"})
# The levels of a record and a block that lie around the caller's own values.
_OUTER_LEVELS = 3


def rewrite(
    value: Any, text: Callable[[str, str], str], media: Callable[[str, Place], str], place: Place, free: bool = False
) -> Any:
    """A copy of `value` in which `text` has replaced each text, and `media` each image or other opaque string.

    `text` also gets the field's name. Within a call's `input`, which is `free`, everything is text, names too.
    """
    if isinstance(value, str):
        name = str(place[-1]) if place else ""
        if not free and name in _STRUCTURE:
            return value
        if not free and name in _MEDIA and is_opaque(value):
            return media(value, place)
        return text(value, name)
    check_depth(len(place) - _OUTER_LEVELS)
    if isinstance(value, dict):
        copy = {}
        for key, item in value.items():
            new_key = text(str(key), "") if free else key
            copy[new_key] = rewrite(item, text, media, [*place, key], free or key == "input")
        return copy
    if isinstance(value, list | tuple):
        return [rewrite(item, text, media, [*place, index], free) for index, item in enumerate(value)]
    if value is None or isinstance(value, int | float):
        return value
    raise BadInput(f"A message holds a {type(value).__name__}, which is not JSON. Convert it to text or base64.")


def keep_media(data: str, _: Place) -> str:
    return data
