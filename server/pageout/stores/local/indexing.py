"""Archive lines into index rows. New records and a rebuild take this same path."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from pageout.archive.records import LINK_CHARS, Outline, SessionInfo
from pageout.stores.deriving import UNREADABLE_ENTRY, Deriver, storable
from pageout.stores.lines import Parsed
from pageout.stores.local.index import SESSION_TABLES
from pageout.stores.names import is_name_of

# The types of the marks that tell of damage.
DAMAGED_LINE = "damaged line"
CHECKED = "checked"
"""Holds the archive's time of change when all its damage was known. Any other time means that someone edited it."""

_NO_LINE = (0, 0)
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
    indexer = _BatchIndexer(db, info)
    for start, end, parsed in lines:
        if parsed.get("type") == "session" and not is_name_of(parsed["name"], row.stem):
            parsed = {}
        if not start and parsed.get("type") != "session":
            indexer.put_mark(DAMAGED_LINE, "0", end)
        elif not parsed:
            indexer.mark_damaged_line(start, end)
        indexer.span = (start, end - start)
        indexer.add(parsed, is_first=not start)
        info.size = end
    indexer.flush()
    db.execute(
        "update sessions set name = :name, project = :project, host = :host, title = :title, file = :file,"
        " indexed = :size, head = :head, last = :last, expired = :expired where id = :id",
        {field: getattr(info, field) for field in info.__slots__} | {"file": row.file},
    )


class Indexer(Deriver):
    def __init__(self, db: sqlite3.Connection, info: SessionInfo) -> None:
        super().__init__(info)
        self._db = db
        self.span = _NO_LINE
        """The offset and length of the line that is being added."""

    def has_entry(self, number: int) -> bool:
        sql = "select 1 from entries where session = ? and n = ?"
        return bool(self._execute(sql, [self.info.id, number]).fetchone())

    def newest_call(self, link: str) -> tuple[int, str]:
        number, tool = self._execute(
            "select max(n), tool from entries indexed by by_hash"
            " where session = ? and hash between ? and ? and kind = 'call'",
            [self.info.id, *hash_range(link)],
        ).fetchone()
        if number is None:
            return 0, ""
        return number, tool

    def put_entry(self, number: int, outline: Outline, record: Parsed) -> None:
        span = self.span if record else _NO_LINE
        parent, aside, hash_, kind, tool, call = outline
        # `sqlite3` is slow to bind a bool or None.
        row = (self.info.id, number, parent, int(aside), hash_, kind, tool, call, record.get("body", ""), *span)
        self._insert("insert or replace into entries values (?,?,?,?,?,?,?,?,nullif(?,''),?,?)", row)

    def put_checkpoint(self, record: Parsed) -> None:
        row = [self.info.id, record["number"], record["at"], record["hash"], *self.span]
        self._insert("insert or replace into checkpoints values (?,?,?,?,?,?)", row)

    def put_mark(self, kind: str, key: str, value: object) -> None:
        # Most are a row's entry, and `str` is several times faster.
        spelled = str(value) if type(value) is int else json.dumps(value)
        row = (self.info.id, kind, storable(key), spelled)
        self._insert("insert or replace into marks values (?,?,?,?)", row)

    def unmark_skipped_numbers(self) -> None:
        self._execute(
            "delete from marks where session = ?1 and type = ?2"
            " and cast(key as integer) not in (select n from entries where session = ?1)",
            [self.info.id, UNREADABLE_ENTRY],
        )

    def mark_checked(self, changed_at: int) -> None:
        self.put_mark(CHECKED, "", changed_at)

    def mark_damaged_line(self, start: int, end: int) -> None:
        """A line that follows a damaged one counts with it: a stray line break makes two of one."""
        sql = "update marks set value = ? where session = ? and type = ? and value = ?"
        if not self._execute(sql, [str(end), self.info.id, DAMAGED_LINE, str(start)]).rowcount:
            self.put_mark(DAMAGED_LINE, str(start), end)

    def _insert(self, sql: str, row: Sequence[object]) -> None:
        self._db.execute(sql, row)

    def _execute(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        return self._db.execute(sql, values)


class _BatchIndexer(Indexer):
    """Holds rows back until another statement could see them, since it is faster to insert many at once."""

    def __init__(self, db: sqlite3.Connection, info: SessionInfo) -> None:
        super().__init__(db, info)
        self._held: dict[str, list[Sequence[object]]] = defaultdict(list)
        self._calls: dict[str, tuple[int, str]] = {}

    def newest_call(self, link: str) -> tuple[int, str]:
        return self._calls.get(link) or super().newest_call(link)

    def put_entry(self, number: int, outline: Outline, record: Parsed) -> None:
        if number <= self.info.last:
            # It replaces an entry, or fills a gap.
            self._calls.clear()
        elif outline.kind == "call":
            self._calls[outline.hash[:LINK_CHARS]] = number, outline.tool
        super().put_entry(number, outline, record)

    def flush(self) -> None:
        for sql, rows in self._held.items():
            self._db.executemany(sql, rows)
        self._held.clear()

    def _insert(self, sql: str, row: Sequence[object]) -> None:
        self._held[sql].append(row)

    def _execute(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        self.flush()
        return super()._execute(sql, values)


def hash_range(prefix: str) -> tuple[str, str]:
    """The bounds of the hexadecimal hashes that start with `prefix`."""
    return prefix, prefix + "g"
