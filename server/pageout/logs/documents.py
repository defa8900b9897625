"""Read logs that are one JSON document."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from pageout.errors import BadInput
from pageout.limits import DOCUMENT_BYTES

_CHUNK_CHARS = 2**20
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_LIMIT = f"{DOCUMENT_BYTES // 2**20} MiB"


def read_document(path: Path) -> Any:
    if path.stat().st_size > DOCUMENT_BYTES:
        raise BadInput(f"The file is one JSON document of more than {_LIMIT}. Save it as JSON Lines, a message a line.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise _invalid(error) from None


def array_items(file: TextIO) -> Iterator[Any]:
    """The objects of a JSON array of any size, one in memory at a time."""
    # Streaming parsers lose or refuse lone surrogates, so this feeds the standard library's piece by piece.
    decode = json.JSONDecoder().raw_decode
    text, position = _read(file, _CHUNK_CHARS).lstrip().removeprefix("["), 0
    while True:
        position = gap.end() if (gap := _BETWEEN_ITEMS.match(text, position)) else position
        if text.startswith("]", position):
            return
        try:
            item, position = decode(text, position)
        except (ValueError, RecursionError) as error:
            text, position = text[position:], 0
            if len(text) >= DOCUMENT_BYTES:
                raise BadInput(f"An item of the file is damaged or larger than {_LIMIT}. Remove it.") from None
            if not (more := _read(file, min(max(_CHUNK_CHARS, len(text)), DOCUMENT_BYTES - len(text)))):
                raise _invalid(getattr(error, "msg", error)) from None
            text += more
        else:
            yield item


def _read(file: TextIO, chars: int) -> str:
    try:
        return file.read(chars)
    except UnicodeError as error:
        raise _invalid(error) from None


def _invalid(cause: object) -> BadInput:
    return BadInput(f"The file is not valid JSON ({cause}). If it was cut short, export or copy it again.")
