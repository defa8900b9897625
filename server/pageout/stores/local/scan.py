"""Find exact text in an archive file, where words cannot: parts of words, punctuation, Chinese."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from pageout.stores.lines import BLOCK_OPENS, spellings_of

_ENTRY_OPENING = re.compile(rb'\{"type":"entry","n":(\d+)')
_OPENING_BYTES = 40


def entries_holding(path: Path, size: int, text: str) -> Iterator[int]:
    """The entries in the first `size` bytes whose JSON holds `text`. A match may be in a field's name."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for spelling in spellings_of(text):
            yield from _newest_first(data, size, spelling)


def _newest_first(data: mmap.mmap, size: int, needle: bytes) -> Iterator[int]:
    at = data.rfind(needle, 0, size)
    while at >= 0:
        line_start = data.rfind(b"\n", 0, at) + 1
        entry = _ENTRY_OPENING.match(data[line_start : line_start + _OPENING_BYTES])
        if entry and data.find(BLOCK_OPENS, line_start, at) >= 0:
            yield int(entry[1])
        at = data.rfind(needle, 0, line_start)
