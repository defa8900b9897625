"""One session in the store: its archive, read through the index."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pageout import progress
from pageout.archive.branch import Branch
from pageout.archive.packing import Packer, unpack
from pageout.conversation.entry import Entry
from pageout.errors import StoreError
from pageout.stores.local.archive_file import VERSION, Archive, Record, file_stem, line_of
from pageout.stores.local.index import transaction
from pageout.stores.local.indexing import SessionInfo, drop_session, index_records, session_rows, storable

_LOCK_SECONDS = 120
_BATCH = 500


class Transcript:
    def __init__(
        self, home: Path, db: sqlite3.Connection, name: str, project: str | None = None, host: str = ""
    ) -> None:
        self.home, self.db, self.name = home, db, name
        self.stem = file_stem(name)
        self.archive = Archive(home.joinpath("transcripts", f"{self.stem}.jsonl"))
        self.packer = Packer(home)
        self._header: Record = {"type": "session", "version": VERSION, "name": name, "project": project, "host": host}
        self.row = SessionInfo(stem=self.stem)

    def refreshed(self) -> "Transcript":
        """For reading. Waits for a writer only when the index is behind the archive."""
        if not self._load_row():
            with self.writing():
                pass
        return self

    @contextmanager
    def writing(self) -> Iterator[None]:
        lock = FileLock(self.home.joinpath("locks", self.stem), timeout=_LOCK_SECONDS, mode=0o600, poll_interval=0.005)
        try:
            lock.acquire()
        except Timeout:
            raise StoreError(f"Another process has been writing session {self.name} for minutes. Try again.") from None
        try:
            if not self._load_row():
                self.reindex()
            yield
        finally:
            lock.release()

    def _load_row(self) -> bool:
        """Whether the index covers the archive."""
        self.row = next(iter(session_rows(self.db, "stem = ?", self.stem)), SessionInfo(stem=self.stem))
        return (self.row.file, self.row.indexed) == self.archive.identity()

    def reindex(self) -> None:
        file, size = self.archive.identity()
        if self.row.id and (file != self.row.file or size < self.row.indexed):
            with transaction(self.db):
                drop_session(self.db, self.row)
            self.row = SessionInfo(stem=self.stem)
        if file:
            self.row.name, self.row.file = self.name, file
            records = self.archive.records(self.row.indexed)
            while batch := list(islice(records, _BATCH)):
                with transaction(self.db):
                    index_records(self.db, self.row, batch)

    @property
    def exists(self) -> bool:
        return bool(self.row.indexed)

    @property
    def project(self) -> str | None:
        """The one that it was started in."""
        return self.row.project if self.exists else self._header["project"]

    def append(self, records: list[Record]) -> None:
        """Durable on return. Call it inside `writing`."""
        if not records:
            return
        if not self.exists:
            records = [self._header, *records]
        lines = [line_of(record) for record in records]
        self.packer.save_blobs()
        self.archive.append(b"".join(lines), self.row.indexed)
        ends = list(accumulate(map(len, lines), initial=self.row.indexed))
        self.row.file = self.row.file or self.archive.identity()[0]
        with transaction(self.db):
            index_records(self.db, self.row, zip(ends, ends[1:], records, strict=False))

    def select(self, columns: str, where: str, *values: object) -> list[Any]:
        sql = f"select {columns} from entries where session = ? and {where}"
        return self.db.execute(sql, (self.row.id, *values)).fetchall()

    def hashed(self, prefix: str) -> list[tuple[int, str]]:
        """The number and kind of each entry whose hash starts so."""
        sql = "select n, kind from entries indexed by by_hash where session = ? and hash between ? and ?"
        return self.db.execute(sql, [self.row.id, prefix, prefix + "g"]).fetchall()

    def branch(self, head: int | None = None, extra: Iterable[tuple[int, int, bool]] = ()) -> Branch:
        sql = "select n, parent, aside from entries indexed by jumps where session = ? and (parent != n - 1 or aside)"
        jumps = self.db.execute(f"{sql} order by n", [self.row.id]).fetchall()
        return Branch(self.row.head if head is None else head, [*jumps, *extra], self.row.expired)

    def records(self, where: str, *values: object) -> Iterator[Record]:
        for record in self.archive.read(self.select("offset, length", f"{where} order by n", *values)):
            if "same" in record:
                key, number = record.pop("same")
                original = next(self.records("n = ?", number), None)
                record["block"][key] = original["block"][key] if original else "[the original is unreadable]"
            if "block" in record:
                yield record

    def entries(self, numbers: Iterable[int], media: bool = False) -> dict[int, Entry]:
        records = self.records("n in (select value from json_each(?))", json.dumps(list(numbers)))
        return {record["n"]: unpack(self.packer.with_media(record) if media else record) for record in records}

    def walk(self, runs: Iterable[tuple[int, int]], media: bool = False) -> Iterator[Entry]:
        for first, last in runs:
            for start in range(first, min(last, self.row.last) + 1, _BATCH):
                progress.report("Reading the archive")
                for record in self.records("n between ? and ?", start, min(last, start + _BATCH - 1)):
                    yield unpack(self.packer.with_media(record) if media else record)

    def mark(self, type_: str, key: str) -> Any:
        sql = "select value from marks where session = ? and type = ? and key = ?"
        found = self.db.execute(sql, [self.row.id, type_, storable(key)]).fetchone()
        return found and json.loads(found[0])

    def sibling(self, name: str) -> "Transcript":
        return Transcript(self.home, self.db, name).refreshed()
