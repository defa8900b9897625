"""Rewrite the text inside a block, and leave alone what makes it a valid block."""

from collections.abc import Callable
from typing import Any

from pageout.conversation.entry import check_depth
from pageout.errors import BadInput
from pageout.wires.media import is_opaque

Place = list[str | int]

_STRUCTURE = frozenset({"type", "role", "id", "tool_use_id", "tool_call_id", "call_id", "status", "media_type"})
_MEDIA = frozenset({"data", "url", "image_url", "file_data", "result", "signature", "encrypted_content"})


def rewritten(
    value: Any, text: Callable[[str, str], str], media: Callable[[str, Place], str], place: Place, free: bool = False
) -> Any:
    """`text` also gets the field's name. Within a call's `input`, which is `free`, everything is text, names too."""
    if isinstance(value, str):
        name = str(place[-1]) if place else ""
        if not free and name in _STRUCTURE:
            return value
        return media(value, place) if not free and name in _MEDIA and is_opaque(value) else text(value, name)
    check_depth(len(place) - 3)
    if isinstance(value, dict):
        return {
            text(str(key), "") if free else key: rewritten(item, text, media, [*place, key], free or key == "input")
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [rewritten(item, text, media, [*place, index], free) for index, item in enumerate(value)]
    if value is None or isinstance(value, int | float):
        return value
    raise BadInput(f"A message holds a {type(value).__name__}, which is not JSON. Convert it to text or base64.")


def as_it_is(data: str, _: Place) -> str:
    return data
