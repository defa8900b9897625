"""Keep a reply to a size that every host shows whole."""

import json

from pageout import limits


def reply_bytes(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace"))


def cut_to_fit(text: str, room: int = limits.REPLY_BYTES) -> str:
    """As much of the start of `text` as fits in `room` bytes."""
    most_lines = limits.REPLY_LINES * room // limits.REPLY_BYTES
    shown = "\n".join(text[:room].split("\n")[:most_lines])
    size = reply_bytes(shown)
    while shown and size > room:
        shown = shown[: min(len(shown) * room // size, len(shown) - 1)]
        size = reply_bytes(shown)
    return shown
