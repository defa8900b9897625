"""Read a JSON Lines file that its host may still be writing, one record at a time."""

import codecs
import hashlib
import json
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pageout import limits
from pageout.conversation.entry import Message
from pageout.logs.log import Cursor, Log, Row

_SKIP_BYTES = 2**20
_TAIL_BYTES = 4 * 2**20
# What a record of a known type but the wrong shape makes a reader raise. BadInput is a ValueError.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class Record(NamedTuple):
    value: Message
    key: str
    """A hash of this record and all before it: a row key for logs whose records have no ids."""
    end: int
    """The offset of the byte after its line."""


class JsonLinesLog(Log):
    def rows(self, cursor: Cursor) -> Iterator[Row]:
        for record in records(self.path, cursor):
            yield from readable(cursor, self.rows_of, record, cursor.state)

    @abstractmethod
    def rows_of(self, record: Record, state: dict[str, Any]) -> Iterable[Row]:
        """The rows of one record. Raising on a malformed record counts it as unreadable."""


def readable(cursor: Cursor, convert: Callable[..., Iterable[Row]], *arguments: Any) -> list[Row]:
    """All of `convert(*arguments)`, or nothing and one more unreadable record."""
    try:
        rows = list(convert(*arguments))
        if not all(isinstance(row.key, str) and isinstance(row.after, str | None) for row in rows):
            raise TypeError("an id is not a string")
    except _MALFORMED:
        cursor.unreadable += 1
        return []
    return rows


def records(path: Path, cursor: Cursor) -> Iterator[Record]:
    """The objects past `cursor`. A file that shrank or was replaced is read from its start, with the state cleared.

    `cursor.state["_read"]` belongs to this function.
    """
    with path.open("rb") as file:
        identity = os.fstat(file.fileno()).st_ino
        key = _resume(file, identity, cursor)
        while raw := file.readline(limits.LOG_LINE_BYTES):
            too_long = len(raw) == limits.LOG_LINE_BYTES and not raw.endswith(b"\n")
            finished = _skip_line(file) if too_long else raw.endswith(b"\n")
            line = b"" if too_long else raw.removeprefix(codecs.BOM_UTF8).strip()
            value = _object(line)
            if value is not None:
                key = chained(key, line)
                yield Record(value, key, file.tell())
                cursor.state["_read"] = [key, file.tell() - len(raw), len(raw), chained(str(identity), raw)]
            elif not finished:
                return
            elif line or too_long:
                cursor.unreadable += 1
            cursor.offset = file.tell()


def last_records(path: Path, holding: bytes) -> Iterator[Message]:
    """The objects near the end of a file whose lines hold these bytes, newest first. None if it cannot be read."""
    tail = b""
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = file.read()
    for line in reversed(tail.splitlines() if holding in tail else ()):
        if holding in line and (value := _object(line)):
            yield value


def chained(key: str, data: bytes) -> str:
    digest = hashlib.sha256(key.encode())
    digest.update(data)
    return digest.hexdigest()[:24]


def _resume(file: BinaryIO, identity: int, cursor: Cursor) -> str:
    """Seek to the cursor if this is the same file with the last record read still in its place, and give its key."""
    key, start, length, digest = cursor.state.get("_read", ("", 0, 0, ""))
    file.seek(start)
    if chained(str(identity), file.read(length)) != digest or file.seek(0, os.SEEK_END) < cursor.offset:
        key = ""
        cursor.offset = cursor.unreadable = 0
        if digest:
            cursor.state.clear()
    file.seek(cursor.offset)
    return str(key)


def _skip_line(file: BinaryIO) -> bool:
    """Whether the line has an end."""
    while rest := file.readline(_SKIP_BYTES):
        if rest.endswith(b"\n"):
            return True
    return False


def _object(line: bytes) -> Message | None:
    if not line.startswith(b"{"):
        return None
    try:
        value: Message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return value
