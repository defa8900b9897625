"""Find exact text in an archive file, where words cannot: parts of words, punctuation, Chinese."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick, Implementation

from pageout.stores.lines import BLOCK_OPENS, spellings_of

_ENTRY_OPENING = re.compile(rb'\{"type":"entry","n":(\d+)')
_OPENING_BYTES = 40
_STRETCH_BYTES = 2**16


def entries_holding(path: Path, size: int, text: str) -> Iterator[int]:
    """The entries in the first `size` bytes whose JSON holds `text`. A match may be in a field's name."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for spelling in spellings_of(text):
            yield from _newest_first(data, size, spelling)


def _newest_first(data: mmap.mmap, size: int, needle: bytes) -> Iterator[int]:
    # Several times faster than `rfind`, though it reads each stretch forwards.
    find = BytesAhoCorasick([needle], implementation=Implementation.NoncontiguousNFA).find_matches_as_indexes
    end = line_start = size
    while end:
        start = max(end - _STRETCH_BYTES, 0)
        stop = min(end + len(needle) - 1, line_start)
        for _, offset, _ in reversed(find(memoryview(data)[start:stop])):
            at = start + offset
            if at >= line_start:
                continue
            line_start = data.rfind(b"\n", 0, at) + 1
            entry = _ENTRY_OPENING.match(data[line_start : line_start + _OPENING_BYTES])
            if entry and data.find(BLOCK_OPENS, line_start, at) >= 0:
                yield int(entry[1])
        end = min(start, line_start)
