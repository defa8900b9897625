"""The local `StoredSession`: an archive file and a folder of checkpoints, read through the index."""

import json
import shutil
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, count, islice
from pathlib import Path
from typing import Any, cast

from pageout import files
from pageout.archive.records import (
    CheckpointRecord,
    EntryRecord,
    FileChange,
    HeadRecord,
    Jump,
    Link,
    Outline,
    Record,
    RecordDamage,
    SessionInfo,
)
from pageout.conversation.entry import Kind
from pageout.protocols import Footprint
from pageout.stores import names
from pageout.stores.deriving import HEALED_RECORD, UNREADABLE_ENTRY, is_of_tool, storable
from pageout.stores.lines import Parsed, line_of
from pageout.stores.local import folder, indexing, scan
from pageout.stores.local.archive_file import ArchiveFile
from pageout.stores.local.chunk_index import add_chunks
from pageout.stores.local.index import transaction
from pageout.stores.local.indexing import SessionRow, drop_session, hash_range, index_lines, session_row
from pageout.stores.local.locks import locked

_LINES_PER_TRANSACTION = 500
# Most callers want only the newest.
_CHECKPOINTS_PER_QUERY = 20
_NO_RECORD: Parsed = {}
_CHECKSUM_BYTES = 4
_JUMPS = "entries indexed by jumps where session = ? and (parent != n - 1 or aside)"


class LocalSession:
    def __init__(self, home: Path, db: sqlite3.Connection, name: str) -> None:
        self._home = home
        self._db = db
        self._name = name
        self._stem = names.file_stem(name)
        self._archive = ArchiveFile(folder.archive_path(home, self._stem))
        self._row = session_row(db, self._stem)
        # A reader waits for a writer only when the index is behind the archive.
        if not self._is_indexed():
            with self.writing():
                pass

    @property
    def info(self) -> SessionInfo:
        return self._row.info

    @property
    def _indexer(self) -> indexing.Indexer:
        return indexing.Indexer(self._db, self.info)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with locked(self._home, self._stem, f"session {self._name}"):
            self._row = session_row(self._db, self._stem)
            if not self._is_indexed():
                self._index_archive()
            yield

    def _is_indexed(self) -> bool:
        return (self._row.file, self.info.size) == self._archive.identity()

    def _index_archive(self) -> None:
        """Index what the index lacks, or all if the archive was replaced."""
        file, size = self._archive.identity()
        before = self.info
        was_replaced = file != self._row.file or size < before.size or self._have_lines_moved()
        if was_replaced:
            self._drop_from_index()
        if not file:
            return
        if not self.info.name:
            self.info.name = self._name
        self._row.file = file
        if not self.info.size:
            with transaction(self._db):
                index_lines(self._db, self._row, [])
                self._indexer.mark_checked(self._archive.changed_at())
        lines = self._archive.lines(self.info.size)
        for batch in iter(lambda: list(islice(lines, _LINES_PER_TRANSACTION)), []):
            with transaction(self._db):
                index_lines(self._db, self._row, batch)
        has_lost_its_end = was_replaced and self.info.size and self.info.last < before.last
        if has_lost_its_end:
            # Otherwise the lost entries would go unnoticed, and their refs would be given to others.
            self.append([HeadRecord(type="head", n=before.head, last=before.last)])

    def _have_lines_moved(self) -> bool:
        """Whether the archive grew in the middle, so that the last entry is no longer where the index has it."""
        sql = "select offset, length from entries where session = ? and length order by n desc limit 1"
        return not all(self._archive.read(self._rows(sql)))

    def _drop_from_index(self) -> None:
        if self.info.id:
            with transaction(self._db):
                drop_session(self._db, self.info.id)
        self._row = SessionRow(self._stem, "", SessionInfo())

    def append(self, records: Sequence[Record]) -> None:
        if not records:
            return
        lines = list(map(line_of, records))
        was_checked = self._is_checked()
        self._archive.append(b"".join(lines), self.info.size)
        if any("healed" in record for record in records):
            self._drop_from_index()
            self._index_archive()
            return
        if not self._row.file:
            self._row.file, _ = self._archive.identity()
        offsets = list(accumulate(map(len, lines), initial=self.info.size))
        with transaction(self._db):
            index_lines(self._db, self._row, zip(offsets, offsets[1:], records, strict=False))
            if was_checked:
                self._indexer.mark_checked(self._archive.changed_at())

    def _is_checked(self) -> bool:
        return not self.info.size or self.mark(indexing.CHECKED, "") == self._archive.changed_at()

    def replace_records(self, records: Iterable[Record]) -> None:
        self._archive.replace(records)
        self._drop_from_index()
        self._index_archive()

    def records(self) -> Iterator[Record]:
        if self.info.size:
            yield from self._archive.records()

    def entry_records(self, numbers: Iterable[int]) -> Iterator[EntryRecord]:
        return self._entry_records("n in (select value from json_each(?))", json.dumps(list(numbers)))

    def entry_records_between(self, first: int, last: int) -> Iterator[EntryRecord]:
        return self._entry_records("n between ? and ?", first, last)

    def _entry_records(self, where: str, *values: object) -> Iterator[EntryRecord]:
        rows = self._rows(f"select n, offset, length from entries where session = ? and {where} order by n", *values)
        spans = [row[1:] for row in rows]
        for row, parsed in zip(rows, self._archive.read(spans), strict=True):
            if parsed.get("type") == "entry" and parsed["n"] == row[0]:
                yield cast(EntryRecord, parsed)
            else:
                self.note_unreadable(row[0])

    def note_unreadable(self, number: int) -> None:
        if self.mark(UNREADABLE_ENTRY, str(number)) is None:
            # Reading goes on where the index cannot be written.
            with suppress(sqlite3.OperationalError):
                self._indexer.mark_unreadable(number)

    def damage(self, reread: bool = False) -> RecordDamage:
        if self.info.size and (reread or not self._is_checked()):
            with suppress(sqlite3.OperationalError):
                self._mark_damaged_lines()
        entries = sorted(map(int, self._marked(UNREADABLE_ENTRY)))
        lines = self._marked(indexing.DAMAGED_LINE)
        if not lines:
            return RecordDamage(entries)
        healed = self._marked(HEALED_RECORD)
        others = max(len(lines) - len(entries) - len(healed), 0)
        return RecordDamage(entries, others, lacks_header="0" in lines and "session" not in healed)

    def _mark_damaged_lines(self) -> None:
        changed_at = self._archive.changed_at()
        spans = list(self._archive.damaged_spans())
        _, header_end, header = next(self._archive.lines(), (0, 0, _NO_RECORD))
        if header.get("type") != "session":
            spans.insert(0, (0, header_end))
        sql = "select n from entries where session = ? and offset < ? and offset + length > ?"
        with transaction(self._db):
            self._rows("delete from marks where session = ? and type = ?", indexing.DAMAGED_LINE)
            for start, end in spans:
                self._indexer.mark_damaged_line(start, end)
                for (number,) in self._rows(sql, end, start):
                    self._indexer.mark_unreadable(number)
            self._indexer.mark_checked(changed_at)

    def _marked(self, kind: str) -> list[str]:
        return [key for (key,) in self._rows("select key from marks where session = ? and type = ?", kind)]

    def outline(self, number: int) -> Outline | None:
        rows = self._rows(
            "select parent, aside, hash, kind, tool, call from entries where session = ? and n = ?", number
        )
        if not rows:
            return None
        return Outline(*rows[0])

    def links_from(self, first: int) -> list[Link]:
        sql = "select n, parent, hash, kind, aside from entries where session = ? and n >= ? order by n"
        return self._rows(sql, first)

    def jumps(self) -> list[Jump]:
        return self._rows(f"select n, parent, aside from {_JUMPS} order by n")

    def jumps_of_kind(self, kind: Kind) -> list[int]:
        return [number for (number,) in self._rows(f"select n from {_JUMPS} and kind = ?", kind)]

    def entries_hashed(self, prefix: str) -> list[tuple[int, Kind]]:
        sql = "select n, kind from entries indexed by by_hash where session = ? and hash between ? and ?"
        return self._rows(sql, *hash_range(prefix))

    def newest_with_body(self, body: str) -> int:
        sql = "select coalesce(max(n), 0) from entries indexed by by_body where session = ? and body = ?"
        return int(self._rows(sql, body)[0][0])

    def mark(self, kind: str, key: str) -> Any:
        rows = self._rows("select value from marks where session = ? and type = ? and key = ?", kind, storable(key))
        if not rows:
            return None
        return json.loads(rows[0][0])

    def checkpoints(self, *, number: int | None = None, hash: str | None = None) -> Iterator[CheckpointRecord]:
        sql = "select offset, length from checkpoints where session = ?"
        values: list[object] = []
        for column, value in (("number", number), ("hash", hash)):
            if value is not None:
                sql += f" and {column} = ?"
                values.append(value)
        for skipped in count(0, _CHECKPOINTS_PER_QUERY):
            spans = self._rows(f"{sql} order by number desc limit ? offset ?", *values, _CHECKPOINTS_PER_QUERY, skipped)
            for span in spans:
                (parsed,) = self._archive.read([span])
                if parsed.get("type") == "checkpoint":
                    yield cast(CheckpointRecord, parsed)
            if len(spans) < _CHECKPOINTS_PER_QUERY:
                return

    def checkpoint_text(self, number: int) -> str | None:
        return folder.read_checkpoint(self._home, self._stem, number)

    def put_checkpoint_text(self, number: int, text: str) -> None:
        files.write_whole(self._checkpoint_path(number), [files.utf8(text)])

    def remove_checkpoint_texts(self, number: int | None = None) -> None:
        if number is None:
            shutil.rmtree(folder.checkpoints_folder(self._home, self._stem), ignore_errors=True)
        else:
            self._checkpoint_path(number).unlink(missing_ok=True)

    def checkpoint_location(self, number: int | None = None) -> str:
        if number is None:
            return str(folder.checkpoints_folder(self._home, self._stem))
        return str(self._checkpoint_path(number))

    def _checkpoint_path(self, number: int) -> Path:
        return folder.checkpoint_path(self._home, self._stem, number)

    def ledgers(self) -> list[tuple[int, bytes]]:
        ledgers = []
        sql = "select n, ledger from ledgers where session = ? and typeof(ledger) = 'blob' order by n desc"
        for through, stored in self._rows(sql):
            ledger = stored[:-_CHECKSUM_BYTES]
            if stored == _with_checksum(through, ledger):
                ledgers.append((through, ledger))
        return ledgers

    def put_ledger(self, through: int, ledger: bytes, keep: int) -> None:
        with transaction(self._db):
            # If its row has gone, the ledger may hold what was erased meanwhile.
            sql = "insert or replace into ledgers select id, ?, ? from sessions where id = ?"
            self._db.execute(sql, [through, _with_checksum(through, ledger), self.info.id])
            self._db.execute(
                "delete from ledgers where session = ?1 and rowid not in"
                " (select rowid from ledgers where session = ?1 order by rowid desc limit ?2)",
                [self.info.id, keep],
            )

    def add_to_search(self, through: int, chunks: Sequence[tuple[int, str]], changes: Sequence[FileChange]) -> None:
        info = self.info
        with transaction(self._db):
            claim = "update sessions set worded = ? where id = ? and worded = ?"
            is_first = self._db.execute(claim, [through, info.id, info.searchable]).rowcount
            if is_first:
                add_chunks(self._db, chunks)
                rows = [(info.id, storable(name), number, storable(path)) for name, number, path in changes]
                self._db.executemany("insert or ignore into changes values (?, ?, ?, ?)", rows)
            now = self._rows("select worded from sessions where id = ?")
        # If its row has gone, the session was replaced meanwhile, and nothing of the old one is left to add.
        info.searchable = now[0][0] if now else info.last

    def changes_to(self, file_name: str, after: int, limit: int) -> list[FileChange]:
        sql = "select file, n, path from changes where session = ? and file = ? and n > ? order by n desc limit ?"
        return list(map(FileChange._make, self._rows(sql, storable(file_name), after, limit)))

    def entries_holding(self, text: str) -> Iterator[int]:
        if self.info.size:
            yield from scan.entries_holding(self._archive.path, self.info.size, text)

    def is_of_tool(self, number: int, tool: str) -> bool:
        return is_of_tool(self.outline(number), tool)

    def blob_names(self) -> set[str]:
        if not self.info.size:
            return set()
        return self._archive.blob_names()

    def footprint(self) -> Footprint:
        blobs = {}
        for name in self.blob_names():
            with suppress(FileNotFoundError):
                blobs[name] = folder.blob_path(self._home, name).stat().st_size
        return Footprint(self.info.size + folder.bytes_under(folder.checkpoints_folder(self._home, self._stem)), blobs)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        """Run a query whose first parameter is this session."""
        return self._db.execute(sql, (self._row.info.id, *values)).fetchall()


def _with_checksum(through: int, ledger: bytes) -> bytes:
    """SQLite does not notice damage inside a value."""
    return ledger + zlib.crc32(f"{through}".encode() + ledger).to_bytes(_CHECKSUM_BYTES)
