"""The start of a file, for readers to tell whether it is theirs."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.logs.documents import read_document
from pageout.logs.json_lines import read_lines
from pageout.logs.log import Cursor

ZIP_OPENING = b"PK\x03\x04"
SQLITE_OPENING = b"SQLite format 3\0"

_FEW_LINES = 25
_MOST_LINES = 500
_MOST_BYTES = 4 * 2**20
_OPENING_BYTES = 4096
_ARRAY_OR_INDENTED_OBJECT = re.compile(rb"\[\s*[{\]]|\{\s*\n")


@dataclass(frozen=True)
class Sample:
    """A file of unknown format. Each view of it is read once, however many readers ask."""

    path: Path

    @cached_property
    def opening(self) -> bytes:
        """The first bytes, without a byte order mark or leading space."""
        with self.path.open("rb") as file:
            return file.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()

    @cached_property
    def first_lines(self) -> list[Message]:
        """The first objects of the file, read as JSON Lines."""
        if len(self._few_lines) < _FEW_LINES:
            return self._few_lines
        return list(self._read_lines(_MOST_LINES))

    def each_first_line(self) -> Iterator[Message]:
        """The same, for a reader that can mostly tell from a few."""
        yield from self._few_lines
        yield from self.first_lines[_FEW_LINES:]

    @cached_property
    def _few_lines(self) -> list[Message]:
        return list(self._read_lines(_FEW_LINES))

    def _read_lines(self, most_lines: int) -> Iterator[Message]:
        is_binary = self.opening.startswith((ZIP_OPENING, SQLITE_OPENING))
        if is_binary or _ARRAY_OR_INDENTED_OBJECT.match(self.opening):
            return
        for place, line in enumerate(islice(read_lines(self.path, Cursor(), with_keys=False), most_lines)):
            yield line.value
            if line.end > _MOST_BYTES and place:
                return

    @cached_property
    def document(self) -> Any:
        """The whole file if it is one JSON value, else None."""
        if len(self.first_lines) > 1 or not self.opening.startswith((b"{", b"[")):
            return None
        try:
            return read_document(self.path)
        except BadInput:
            # One line and a half-written second are JSON Lines.
            if self.first_lines and "messages" not in self.first_lines[0]:
                return None
            raise
