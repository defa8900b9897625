"""What erasure does to the marks by which a host's log is read only once."""

import re
from collections.abc import Container
from typing import Any

from pageout.archive.records import MarkRecord, Record
from pageout.logs.json_lines import LAST_LINE_READ

CURSOR_PREFIX = "cursor "
_HASH = re.compile(r"[0-9a-f]{24}(?: #-\d+)?")


def is_hash(key: str) -> bool:
    """Whether a row's key is a hash, as it is where a log has no ids. It may stand for all the text before it."""
    return bool(_HASH.fullmatch(key))


def row_key(record: Record) -> str:
    """The key of the row that a record comes from, or nothing."""
    match record:
        case {"type": "row", "key": str(key)} | {"row": str(key)}:
            return key
    return ""


def is_cursor(record: MarkRecord) -> bool:
    return record["type"] == "state" and record["key"].startswith(CURSOR_PREFIX)


def without_text_hashes(cursor: MarkRecord, row_keys: Container[str]) -> MarkRecord:
    """Readers know recent prompts by a hash of their text. The hashes that say where to go on reading stay."""
    state = {}
    for name, value in cursor["value"]["state"].items():
        if name != LAST_LINE_READ:
            value = _blank_hashes(value, row_keys)
        state[name] = value
    return {**cursor, "value": {**cursor["value"], "state": state}}


def _blank_hashes(value: Any, spared: Container[str]) -> Any:
    if isinstance(value, str) and is_hash(value) and value not in spared:
        return ""
    if isinstance(value, list):
        return [_blank_hashes(item, spared) for item in value]
    if isinstance(value, dict):
        return {_blank_hashes(key, spared): _blank_hashes(item, spared) for key, item in value.items()}
    return value
