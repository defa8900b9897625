"""Archive records into index rows. New records and a rebuild take this same path."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from pageout.archive.fingerprints import LINK
from pageout.files import utf8
from pageout.stores.local.archive_file import Record
from pageout.stores.local.index import SESSION_TABLES

_TITLE_CHARS = 100
_CHANGING = ("name", "project", "host", "title", "file", "indexed", "head", "last", "expired")


@dataclass(slots=True)
class SessionInfo:
    id: int = 0
    stem: str = ""
    name: str = ""
    project: str | None = None
    host: str = ""
    title: str = ""
    file: str = ""
    indexed: int = 0
    """Bytes of the archive that the index covers."""
    head: int = 0
    """The newest entry of the current branch."""
    last: int = 0
    expired: int = 0
    """Entries up to this one were removed by `forget` or `gc`."""
    worded: int = 0
    """Entries up to this one are in the full-text table."""
    updated: float = 0.0
    """The archive's modification time, where sessions are listed. It is not kept in the index."""


def session_rows(db: sqlite3.Connection, where: str = "1", *values: object) -> list[SessionInfo]:
    return [SessionInfo(*row) for row in db.execute(f"select * from sessions where {where}", values)]


def drop_session(db: sqlite3.Connection, row: SessionInfo) -> None:
    """Its full-text rows stay behind under an id that is never used again."""
    for table in SESSION_TABLES:
        db.execute(f"delete from {table} where session = ?", [row.id])
    db.execute("delete from sessions where id = ?", [row.id])


def index_records(db: sqlite3.Connection, row: SessionInfo, records: Iterable[tuple[int, int, Record]]) -> None:
    if not row.id:
        row.id = db.execute(f"insert into sessions values (null{', ?' * 11})", astuple(row)[1:-1]).lastrowid or 0
    for start, row.indexed, record in records:
        place = start, row.indexed - start
        match record:
            case {"type": "entry", "n": int(), "parent": int(), "hash": str(), "kind": str()}:
                _index_entry(db, row, record, place)
            case {"type": "session", "name": name}:
                row.name, row.project, row.host = name, record.get("project"), record.get("host", "")
            case {"type": "pruned"}:
                _mark(db, row, "state", "pruned", {key: record[key] for key in ("at", "tokens")})
            case {"type": "head", "n": int(head)}:
                row.head, row.last = head, max(row.last, record.get("last", 0))
            case {"type": "expired", "through": int(through)}:
                row.expired = row.last = through
            case {"type": "checkpoint", "number": number, "at": at, "hash": hash_}:
                db.execute(
                    "insert or ignore into checkpoints values (?,?,?,?,?,?)", [row.id, number, at, hash_, *place]
                )
            case {"type": "row" | "state" | "stand-in" as type_, "key": key, "value": value}:
                _mark(db, row, type_, key, value)
    assignments = ", ".join(f"{column} = ?" for column in _CHANGING)
    db.execute(f"update sessions set {assignments} where id = ?", [*(getattr(row, c) for c in _CHANGING), row.id])


def _index_entry(db: sqlite3.Connection, row: SessionInfo, record: Record, place: tuple[int, int]) -> None:
    number, aside, tool, call = record["n"], "aside" in record, storable(record.get("tool", "")), 0
    if record["kind"] == "result":
        link = record["hash"][:LINK]
        call, tool = db.execute(
            "select max(n), tool from entries indexed by by_hash"
            " where session = ? and hash between ? and ? and kind = 'call'",
            [row.id, link, link + "g"],
        ).fetchone()
    db.execute(
        "insert or ignore into entries values (?,?,?,?,?,?,?,?,?,?,?)",
        [
            row.id,
            number,
            record["parent"],
            aside,
            record["hash"],
            record["kind"],
            tool or "",
            call or 0,
            record.get("body"),
            *place,
        ],
    )
    row.last = max(row.last, number)
    if not aside:
        row.head = number
    if "row" in record:
        _mark(db, row, "row", record["row"], number)
    if record["kind"] == "note" or (not row.title and record["kind"] == "user"):
        row.title = _title(record["block"]) or row.title


def _title(block: object) -> str:
    match block:
        case {"title": str(text)} | {"text": str(text)} | {"summary": str(text)} | {"state": str(text)} | str(text):
            return storable(" ".join(text[: 2 * _TITLE_CHARS].split())[:_TITLE_CHARS])
    return ""


def _mark(db: sqlite3.Connection, row: SessionInfo, type_: str, key: str, value: object) -> None:
    db.execute("insert or replace into marks values (?,?,?,?)", [row.id, type_, storable(key), json.dumps(value)])


def storable(text: str) -> str:
    """SQLite takes no lone surrogates."""
    return text if text.isascii() else utf8(text).decode()
