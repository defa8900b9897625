"""Find exact text in an archive file, where words cannot: parts of words, punctuation, Chinese."""

import json
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from pageout import files

_ENTRY_OPENING = re.compile(rb'\{"type":"entry","n":(\d+)')
_OPENING_BYTES = 40
_BLOCK = b'"block":'


def entries_holding(path: Path, size: int, text: str) -> Iterator[int]:
    """The entries in the first `size` bytes whose JSON holds `text`. A match may be in a field's name."""
    escaped = _escaped(text)
    # In the OpenAI formats a call's arguments are JSON inside a string.
    spellings = dict.fromkeys([escaped, _escaped(escaped), _escaped(json.dumps(text)[1:-1])])
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for spelling in spellings:
            yield from _newest_first(data, size, files.utf8(spelling))


def _newest_first(data: mmap.mmap, size: int, needle: bytes) -> Iterator[int]:
    at = data.rfind(needle, 0, size)
    while at >= 0:
        line_start = data.rfind(b"\n", 0, at) + 1
        entry = _ENTRY_OPENING.match(data[line_start : line_start + _OPENING_BYTES])
        if entry and data.find(_BLOCK, line_start, at) >= 0:
            yield int(entry[1])
        at = data.rfind(needle, 0, line_start)


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
