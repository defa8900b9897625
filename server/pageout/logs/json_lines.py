"""Read a JSON Lines file that its host may still be writing, one line at a time."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from pageout import limits
from pageout.conversation.entry import Message
from pageout.conversation.kept_out import without_forgotten
from pageout.logs.log import Cursor

LAST_LINE_READ = "_read"
"""The key in a cursor's state that belongs to `read_lines`."""

_BUFFER_BYTES = 2**17
_SKIP_BYTES = 2**20
_TAIL_BYTES = 4 * 2**20
_KEY_CHARS = 24
_TOO_LONG = b"too long\n"
"""Stands for a line that is, and is as unreadable."""

# `json.loads` would take time to find out that a line is UTF-8, with nothing around its object.
_decode = json.JSONDecoder().raw_decode


class JsonLine(NamedTuple):
    value: Message
    key: str
    """A hash of this line and all before it: a row key for logs whose lines have no ids."""
    end: int
    """The offset of the byte after the line."""


def read_lines(path: Path, cursor: Cursor, with_keys: bool = True) -> Iterator[JsonLine]:
    """The lines past `cursor` that hold an object. Others count as unreadable, but for a half-written last one.

    A file that shrank or was replaced is read from its start, with the cursor's state cleared. It is faster without
    keys, but a cursor must then never be used with them.
    """
    with path.open("rb", buffering=_BUFFER_BYTES) as file:
        inode = str(os.fstat(file.fileno()).st_ino)
        key = _resume(file, inode, cursor)
        last = None
        try:
            for raw, end in _raw_lines(file, cursor.offset):
                text = raw.removeprefix(codecs.BOM_UTF8).strip()
                value = _parse_object(text)
                if value is not None:
                    if with_keys:
                        key = next_hash(key, text)
                    yield JsonLine(value, key, end)
                    last = key, end, raw
                elif not raw.endswith(b"\n"):
                    return
                elif text:
                    cursor.unreadable += 1
                cursor.offset = end
        finally:
            if last:
                key, end, raw = last
                cursor.state[LAST_LINE_READ] = [key, end - len(raw), len(raw), next_hash(inode, raw)]


def _raw_lines(file: BinaryIO, end: int) -> Iterator[tuple[bytes, int]]:
    """Each line, and the offset after it."""
    while raw := file.readline(limits.LOG_LINE_BYTES):
        end += len(raw)
        if len(raw) < limits.LOG_LINE_BYTES or raw.endswith(b"\n"):
            yield raw, end
        elif _skip_rest_of_line(file):
            end = file.tell()
            yield _TOO_LONG, end


def read_objects(path: Path, cursor: Cursor) -> Iterator[Message]:
    """The value of each of `read_lines`."""
    for line in read_lines(path, cursor, with_keys=False):
        yield line.value


def last_objects(path: Path, holding: bytes) -> Iterator[Message]:
    """The objects near the end of a file whose lines hold these bytes, newest first. None if it cannot be read."""
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            tail = file.read()
    except OSError:
        return
    if holding not in tail:
        return
    for text in reversed(tail.splitlines()):
        if holding in text:
            value = _parse_object(text)
            if value:
                yield value


def next_hash(key: str, data: bytes) -> str:
    """The next key of a hash chain: a short hash of the previous key and `data`. Stores hold these keys."""
    return hashlib.sha256(key.encode() + data).hexdigest()[:_KEY_CHARS]


def hash_text(text: str) -> str:
    """A short hash, which a cursor's state can hold where it must not hold the text."""
    return next_hash("", without_forgotten(text).encode(errors="surrogatepass"))


def _resume(file: BinaryIO, inode: str, cursor: Cursor) -> str:
    """Seek to the cursor and give the last line's key, or start over if that line is no longer in its place."""
    key, start, length, digest = cursor.state.get(LAST_LINE_READ, ("", 0, 0, ""))
    file.seek(start)
    is_same_line = next_hash(inode, file.read(length)) == digest
    has_shrunk = file.seek(0, os.SEEK_END) < cursor.offset
    if has_shrunk or not is_same_line:
        key = ""
        cursor.offset = 0
        cursor.unreadable = 0
        if digest:
            cursor.state.clear()
    file.seek(cursor.offset)
    return str(key)


def _skip_rest_of_line(file: BinaryIO) -> bool:
    """Move past the current line, and say whether it has an end."""
    while True:
        piece = file.readline(_SKIP_BYTES)
        if not piece:
            return False
        if piece.endswith(b"\n"):
            return True


def _parse_object(text: bytes) -> Message | None:
    if not text.startswith(b"{"):
        return None
    try:
        decoded = text.decode(errors="surrogatepass")
        value, end = _decode(decoded)
    except (ValueError, RecursionError):
        return None
    if end < len(decoded):
        return None
    return cast(Message, value)
