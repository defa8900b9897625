"""The start of a file, for readers to tell whether it is theirs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from pageout.conversation.entry import Message
from pageout.formats.logs.json_lines import records
from pageout.formats.logs.log import Cursor

_RECORDS = 500
_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Sample:
    path: Path

    @cached_property
    def records(self) -> list[Message]:
        """The first objects of the file, read as JSON Lines."""
        found = []
        for record in islice(records(self.path, Cursor()), _RECORDS):
            found.append(record.value)
            if record.end > _BYTES:
                break
        return found
