"""Records and `SessionInfo` as the rows of their tables."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from pageout.archive.records import Record, SessionInfo
from pageout.files import utf8
from pageout.stores.deriving import ENTRY_FIELDS

_KEY_CHARS = 32
_LOCK_BYTES = 4
_NUMBERS = ("id", "head", "last", "expired", "searchable", "size", "updated")

compact_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def key_of(*texts: str) -> str:
    """A short key for any texts, however long and whatever they hold."""
    return hashlib.sha256(utf8("\n".join(texts))).hexdigest()[:_KEY_CHARS]


def lock_number(name: str) -> int:
    """Half the key of an advisory lock. Names that share one only wait for each other."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:_LOCK_BYTES], signed=True)


def array_of(numbers: Iterable[int]) -> str:
    """As PostgreSQL spells an array, which is much faster than psycopg's way with a list."""
    return "{" + ",".join(map(str, numbers)) + "}"


def record_row(tenant: str, position: int, record: Record, line: bytes) -> dict[str, Any]:
    row: dict[str, Any] = {"position": position, "line": line.decode()}
    summary: Mapping[str, Any] = record
    if record["type"] == "entry":
        row["entry"] = record["n"]
        summary = {field: summary[field] for field in ENTRY_FIELDS if field in summary}
        if record.get("blobs"):
            row["blobs"] = [name for _, name in record["blobs"]]
    elif record["type"] == "checkpoint":
        row["checkpoint"] = record["number"]
    elif record["type"] == "stand-in":
        row["stand_in"] = key_of(tenant, record["key"])
    row["summary"] = compact_json(summary)
    return row


def session_row(info: SessionInfo) -> dict[str, Any]:
    about = {"name": info.name, "project": info.project, "host": info.host, "title": info.title}
    return {"about": compact_json(about)} | {name: getattr(info, name) for name in _NUMBERS}


def info_of(row: Mapping[str, Any]) -> SessionInfo:
    return SessionInfo(**json.loads(row["about"]), **{name: row[name] for name in _NUMBERS})
