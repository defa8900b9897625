"""Archive lines into index rows. New records and a rebuild take this same path."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from pageout.archive.records import LINK_CHARS, SessionInfo
from pageout.files import utf8
from pageout.logs.log import TITLE_ROW
from pageout.stores.local.folder import is_name_of
from pageout.stores.local.index import SESSION_TABLES
from pageout.stores.local.lines import Parsed
from pageout.wires.fields import plain_text

# The types of the marks that tell of damage.
DAMAGED_LINE = "damaged line"
UNREADABLE_ENTRY = "unreadable entry"
HEALED_RECORD = "healed record"
CHECKED = "checked"
"""Holds the archive's time of change when all its damage was known. Any other time means that someone edited it."""

_TITLE_CHARS = 100
# In the order of the fields of `SessionInfo`. Its `size` is the part of the archive that the index covers.
_INFO_COLUMNS = "name, id, project, host, title, head, last, expired, worded, indexed"


@dataclass(slots=True)
class SessionRow:
    """A row of the table of sessions."""

    stem: str
    file: str
    """The identity of the archive file that was indexed."""
    info: SessionInfo


def session_row(db: sqlite3.Connection, stem: str) -> SessionRow:
    """An empty row if the index does not know the session."""
    found = db.execute(f"select file, {_INFO_COLUMNS} from sessions where stem = ?", [stem]).fetchone()
    if not found:
        return SessionRow(stem, "", SessionInfo())
    return SessionRow(stem, found[0], SessionInfo(*found[1:]))


def indexed_sessions(db: sqlite3.Connection) -> dict[str, SessionInfo]:
    """By the stems of their files."""
    return {row[0]: SessionInfo(*row[1:]) for row in db.execute(f"select stem, {_INFO_COLUMNS} from sessions")}


def drop_session(db: sqlite3.Connection, session_id: int) -> None:
    """Remove a session's rows. Its full-text rows stay behind under an id that is never used again."""
    for table in SESSION_TABLES:
        db.execute(f"delete from {table} where session = ?", [session_id])
    db.execute("delete from sessions where id = ?", [session_id])


def index_lines(db: sqlite3.Connection, row: SessionRow, lines: Iterable[tuple[int, int, Parsed]]) -> None:
    """Add the lines that follow those already indexed, and bring `row` up to date."""
    info = row.info
    if not info.id:
        inserted = db.execute("insert into sessions (stem, worded) values (?, 0)", [row.stem])
        info.id = cast(int, inserted.lastrowid)
    for start, end, parsed in lines:
        if parsed.get("type") == "session" and not is_name_of(parsed["name"], row.stem):
            parsed = {}
        if not start and parsed.get("type") != "session":
            _mark(db, info, DAMAGED_LINE, "0", end)
        elif not parsed:
            mark_damaged_line(db, info, start, end)
        _index_line(db, info, parsed, (start, end - start))
        info.size = end
    db.execute(
        "update sessions set name = :name, project = :project, host = :host, title = :title, file = :file,"
        " indexed = :size, head = :head, last = :last, expired = :expired where id = :id",
        {field: getattr(info, field) for field in info.__slots__} | {"file": row.file},
    )


def _index_line(db: sqlite3.Connection, info: SessionInfo, parsed: Parsed, span: tuple[int, int]) -> None:
    match parsed:
        case {"type": "entry", "n": int(), "parent": int(), "hash": str(), "kind": str()}:
            _index_entry(db, info, parsed, span)
        case {"type": "session", "name": name}:
            info.name = name
            info.project = parsed.get("project")
            info.host = parsed.get("host", "")
            if span[0]:
                _mark(db, info, HEALED_RECORD, "session", True)
        case {"type": "pruned", "at": at, "tokens": tokens}:
            _mark(db, info, "state", "pruned", {"at": at, "tokens": tokens})
        case {"type": "head", "n": int(head)}:
            _stand_in_for_lost(db, info, head)
            if "last" in parsed:
                _unmark_skipped_numbers(db, info)
            info.head = head
            info.last = max(info.last, parsed.get("last", 0))
        case {"type": "expired", "through": int(through)}:
            info.expired = info.last = through
        case {"type": "checkpoint", "number": number, "at": at, "hash": hash_}:
            _stand_in_for_lost(db, info, at)
            db.execute("insert or replace into checkpoints values (?,?,?,?,?,?)", [info.id, number, at, hash_, *span])
            if "healed" in parsed:
                _mark(db, info, HEALED_RECORD, f"checkpoint {number}", True)
        case {"type": "row" | "state" | "stand-in" as kind, "key": key, "value": value}:
            _mark(db, info, kind, key, value)


def _index_entry(db: sqlite3.Connection, info: SessionInfo, entry: Parsed, span: tuple[int, int]) -> None:
    number, kind = entry["n"], entry["kind"]
    is_aside = "aside" in entry
    if entry["parent"] != info.head:
        _stand_in_for_lost(db, info, entry["parent"])
    for skipped in range(info.last + 1, number):
        mark_unreadable(db, info, skipped)
    call, tool = 0, storable(entry.get("tool", ""))
    if kind == "result":
        call, tool = _call_of(db, info, entry["hash"])
    db.execute(
        "insert or replace into entries values (?,?,?,?,?,?,?,?,?,?,?)",
        [info.id, number, entry["parent"], is_aside, entry["hash"], kind, tool, call, entry.get("body"), *span],
    )
    info.last = max(info.last, number)
    if "healed" in entry:
        mark_unreadable(db, info, number)
    elif not is_aside:
        info.head = number
    if "row" in entry:
        _mark(db, info, "row", entry["row"], number)
    is_hosts_title = is_aside and entry.get("row") == TITLE_ROW
    if is_hosts_title or kind == "note" or (kind == "user" and not info.title):
        title = _title(entry["block"])
        if title:
            info.title = title


def _stand_in_for_lost(db: sqlite3.Connection, info: SessionInfo, number: int) -> None:
    """If a record names an entry that has no line, give that a row, so that its branch holds together."""
    if number <= info.expired:
        return
    if db.execute("select 1 from entries where session = ? and n = ?", [info.id, number]).fetchone():
        return
    is_newest = number > info.last
    parent = info.head if is_newest else number - 1
    for lost in range(min(info.last + 1, number), number + 1):
        db.execute("insert into entries values (?,?,?,0,'','other','',0,null,0,0)", [info.id, lost, parent])
        mark_unreadable(db, info, lost)
        parent = lost
    if is_newest:
        info.head = info.last = number


def _unmark_skipped_numbers(db: sqlite3.Connection, info: SessionInfo) -> None:
    """A fork copies one branch, so the numbers that it skipped are no damage."""
    db.execute(
        "delete from marks where session = ?1 and type = ?2"
        " and cast(key as integer) not in (select n from entries where session = ?1)",
        [info.id, UNREADABLE_ENTRY],
    )


def mark_checked(db: sqlite3.Connection, info: SessionInfo, changed_at: int) -> None:
    _mark(db, info, CHECKED, "", changed_at)


def mark_unreadable(db: sqlite3.Connection, info: SessionInfo, number: int) -> None:
    _mark(db, info, UNREADABLE_ENTRY, str(number), number)


def mark_damaged_line(db: sqlite3.Connection, info: SessionInfo, start: int, end: int) -> None:
    """A line that follows a damaged one counts with it: a stray line break makes two of one."""
    sql = "update marks set value = ? where session = ? and type = ? and value = ?"
    if not db.execute(sql, [str(end), info.id, DAMAGED_LINE, str(start)]).rowcount:
        _mark(db, info, DAMAGED_LINE, str(start), end)


def _call_of(db: sqlite3.Connection, info: SessionInfo, result_hash: str) -> tuple[int, str]:
    """The number and tool of the newest call that a result can answer."""
    number, tool = db.execute(
        "select max(n), tool from entries indexed by by_hash"
        " where session = ? and hash between ? and ? and kind = 'call'",
        [info.id, *hash_range(result_hash[:LINK_CHARS])],
    ).fetchone()
    if number is None:
        return 0, ""
    return number, tool


def _title(block: object) -> str:
    match plain_text(block) or block:
        case {"title": str(text)} | {"summary": str(text)} | {"state": str(text)} | str(text):
            return storable(" ".join(text[: 2 * _TITLE_CHARS].split())[:_TITLE_CHARS])
    return ""


def _mark(db: sqlite3.Connection, info: SessionInfo, kind: str, key: str, value: object) -> None:
    db.execute("insert or replace into marks values (?,?,?,?)", [info.id, kind, storable(key), json.dumps(value)])


def hash_range(prefix: str) -> tuple[str, str]:
    """The bounds of the hexadecimal hashes that start with `prefix`."""
    return prefix, prefix + "g"


def storable(text: str) -> str:
    """Escape lone surrogates, which SQLite does not take."""
    if text.isascii():
        return text
    return utf8(text).decode()
