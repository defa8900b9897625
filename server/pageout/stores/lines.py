"""A record as a line of an archive, with a checksum by which damage shows."""

import json
import re
import zlib
from collections.abc import Mapping
from typing import Any

from pageout import files
from pageout.archive.records import Record
from pageout.stores.shapes import is_record

Parsed = Mapping[str, Any]
"""A line as it was read: a record, or empty if the line is damaged."""

BLOCK_OPENS = b'"block":'
"""An entry's line has its block after this."""

_ENDING = b',"crc":"%08x"}'
_LINE = b"%s" + _ENDING + b"\n"
_ENDING_OPENS = b',"crc":"'
_ENDING_BYTES = len(_ENDING % 0)
_AFTER_ENDING = re.compile(rb'(?<=,"crc":"[0-9a-f]{8}"\}.)(?=\{"type":")', re.DOTALL)

# An intact line is UTF-8 with nothing around its object, which `json.loads` would take time to find out.
_decode = json.JSONDecoder().raw_decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def line_of(record: Record) -> bytes:
    fields = files.utf8(_encode(record))[:-1]
    return _LINE % (fields, zlib.crc32(fields))


def is_intact(line: bytes) -> bool:
    """Whether the line has a checksum, and it is right. The line break may be any byte."""
    fields, ending = _parts(line)
    return ending == _ENDING % zlib.crc32(fields)


def parse(line: bytes) -> Parsed:
    if is_intact(line):
        record: dict[str, Any] = _decode(line[:-1].decode())[0]
        del record["crc"]
        return record
    _, ending = _parts(line)
    if ending.startswith(_ENDING_OPENS):
        return {}
    return _parse_without_checksum(line)


def split_joined(line: bytes) -> list[bytes]:
    """The lines that a damaged line break has joined."""
    return _AFTER_ENDING.split(line)


def spellings_of(text: str) -> list[bytes]:
    """The ways in which a line may spell a text."""
    escaped = _escaped(text)
    # In the OpenAI formats a call's arguments are JSON inside a string.
    spellings = dict.fromkeys([escaped, _escaped(escaped), _escaped(json.dumps(text)[1:-1])])
    return list(map(files.utf8, spellings))


def _escaped(text: str) -> str:
    return _encode(text)[1:-1]


def _parts(line: bytes) -> tuple[bytes, bytes]:
    return line[: -_ENDING_BYTES - 1], line[-_ENDING_BYTES - 1 : -1]


def _parse_without_checksum(line: bytes) -> Parsed:
    """Release 0.1.0 wrote none, so its lines are judged by their shape."""
    try:
        parsed = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    if not is_record(parsed):
        return {}
    parsed.pop("crc", None)
    return dict(parsed)
