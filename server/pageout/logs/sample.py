"""The start of a file, for readers to tell whether it is theirs."""

import codecs
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.logs.documents import read_document
from pageout.logs.json_lines import records
from pageout.logs.log import Cursor

_RECORDS = 500
_BYTES = 4 * 2**20
_OPENING_BYTES = 4096
_NOT_LINES = re.compile(rb"\[\s*[{\]]|\{\s*\n|PK\x03\x04|SQLite format 3\0")


@dataclass(frozen=True)
class Sample:
    path: Path

    @cached_property
    def opening(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()

    @cached_property
    def records(self) -> list[Message]:
        """The first objects of the file, read as JSON Lines."""
        found: list[Message] = []
        if _NOT_LINES.match(self.opening):
            return found
        for record in islice(records(self.path, Cursor()), _RECORDS):
            found.append(record.value)
            if record.end > _BYTES and len(found) > 1:
                break
        return found

    @cached_property
    def document(self) -> Any:
        """The whole file if it is one JSON value, else None."""
        if len(self.records) > 1 or not self.opening.startswith((b"{", b"[")):
            return None
        try:
            return read_document(self.path)
        except BadInput:
            # One record and a half-written second are JSON Lines.
            if self.records and "messages" not in self.records[0]:
                return None
            raise
