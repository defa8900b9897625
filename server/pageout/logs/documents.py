"""Read logs that are one JSON document."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from pageout.errors import BadInput
from pageout.limits import DOCUMENT_BYTES

_CHUNK_CHARS = 2**20
_BETWEEN_ITEMS = re.compile(r"[\s,]+")
_LIMIT = f"{DOCUMENT_BYTES // 2**20} MiB"


def read_document(path: Path) -> Any:
    """The JSON value that a file holds. Raises `BadInput` if it is not valid or is too large."""
    if path.stat().st_size > DOCUMENT_BYTES:
        raise BadInput(f"The file is one JSON document of more than {_LIMIT}. Save it as JSON Lines, a message a line.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _invalid(error) from None


def array_items(file: TextIO) -> Iterator[Any]:
    """The items of a JSON array of any size, loaded one at a time."""
    # Streaming parsers lose or refuse lone surrogates, so this feeds the standard library's piece by piece.
    decoder = json.JSONDecoder()
    text = _read(file, _CHUNK_CHARS).lstrip().removeprefix("[")
    position = 0
    while True:
        gap = _BETWEEN_ITEMS.match(text, position)
        if gap:
            position = gap.end()
        if text.startswith("]", position):
            return
        try:
            item, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            text = _read_more(file, text[position:], error)
            position = 0
        else:
            yield item


def _read_more(file: TextIO, partial_item: str, error: Exception) -> str:
    """Extend an item that did not parse. Doubling it keeps the cost of parsing it again linear."""
    room = DOCUMENT_BYTES - len(partial_item)
    if room <= 0:
        raise BadInput(f"An item of the file is damaged or larger than {_LIMIT}. Remove it.") from None
    wanted = max(_CHUNK_CHARS, len(partial_item))
    more = _read(file, min(wanted, room))
    if not more:
        raise _invalid(getattr(error, "msg", error)) from None
    return partial_item + more


def _read(file: TextIO, chars: int) -> str:
    try:
        return file.read(chars)
    except UnicodeError as error:
        raise _invalid(error) from None


def _invalid(cause: object) -> BadInput:
    return BadInput(f"The file is not valid JSON ({cause}). If it was cut short, export or copy it again.")
