"""Open, lock and write one session. What a writer adds is held back, and sent with the end of its lock."""

import base64
import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import islice
from typing import TYPE_CHECKING, Any

from pageout import files
from pageout.archive.chunks import ALL_IDS, SESSION_SHIFT
from pageout.archive.records import Record, SessionInfo
from pageout.archive.transcript import ErasedMeanwhile
from pageout.errors import StoreError
from pageout.stores.lines import line_of
from pageout.stores.names import file_stem
from pageout.stores.postgres import rows
from pageout.stores.postgres.catalog import Catalog
from pageout.stores.postgres.database import NO_WAIT_FOR_DISK
from pageout.stores.postgres.entry_lines import EntryLines

if TYPE_CHECKING:
    from pageout.stores.postgres.connection import PostgresConnection

_HIGHEST_ID = (ALL_IDS.stop >> SESSION_SHIFT) - 1
_STAMP_BITS = 62
_MOST_BYTES_HELD_BACK = 2**20
_RECORDS_PER_BATCH = 200

_OPEN = "select pageout.open_session(%s, %s, %s::integer, %s::bigint, %s::integer, %s::integer)"
_WRITE = """
select pageout.write_session(
    %s, %s, json_populate_record(null::pageout.sessions, %s::json), %s::json, %s::integer[], %b::bytea[],
    %s::integer, %s::integer)
"""
_SUMMARIES = """
select (select coalesce(string_agg(summary, ',' order by position), '') from pageout.records where session = key),
    records, stamp
from pageout.sessions where key = %s
"""
_UNLOCK = "select pg_advisory_unlock(%s::integer, %s::integer)"
_NO_LOCK = (None, None)


class SessionWriter:
    """The half of `PostgresSession` that keeps `info` and the catalog in step with the database."""

    def __init__(self, connection: "PostgresConnection", name: str, will_write: bool = False) -> None:
        self._connection = connection
        self._lease = connection.lease
        self._tenant = connection.tenant
        self._name = name
        self._stem = file_stem(name)
        self._lock = (rows.lock_number(self._tenant), rows.lock_number(self._stem))
        self._is_locked = False
        self._key = 0
        self._lines = EntryLines(self._lease, 0)
        self._loaded: Catalog | None = None
        self._held_rows: list[dict[str, Any]] = []
        self._held_texts: dict[int, bytes] = {}
        self._held_bytes = 0
        self._lost_write: StoreError | None = None
        self.appended_at: float | None = None
        """What `info.updated` becomes at a write, in place of the present."""
        try:
            self._open(will_write)
        except Exception:
            self.unlock()
            raise

    def _open(self, takes_lock: bool) -> None:
        lock = self._lock if takes_lock else _NO_LOCK
        self._is_locked |= takes_lock
        catalog = self._connection.catalog_of(self._stem) or self._loaded
        known = (catalog.records, catalog.stamp) if catalog else (None, None)
        found = self._lease.value(_OPEN, [self._tenant, self._stem, *known, *lock])
        self._opened_at = self._lease.statements
        row = found["session"]
        self.info = rows.info_of(row) if row else SessionInfo()
        self._use_key(row["key"] if row else 0)
        self._records_at_opening: int = row["records"] if row else 0
        self._highest_text: int = found["highest_text"]
        self._loaded = None
        if catalog and catalog.key == self._key and found["summaries"] is not None:
            catalog.extend(found["summaries"], row["records"], row["stamp"])
            self._use_catalog(catalog)
        view = found["view"]
        self._lease.read_ahead[self._tenant, "view", self._stem] = None if view is None else base64.b64decode(view)
        self._lease.read_ahead[self._tenant, "forgotten"] = found["forgotten"]

    def _use_key(self, key: int) -> None:
        self._key = key
        if key != self._lines.key:
            self._lines = EntryLines(self._lease, key)

    def _use_catalog(self, catalog: Catalog) -> Catalog:
        self._loaded = catalog
        self._connection.hold(self._stem, catalog)
        return catalog

    @property
    def _catalog(self) -> Catalog:
        """Loaded at its first use, since listings and searches open many sessions and ask most of them little."""
        if self._loaded:
            return self._loaded
        catalog = Catalog(self._key)
        if not self._key:
            return self._use_catalog(catalog)
        found = self._lease.ask(_SUMMARIES, [self._key])
        if not found:
            raise self._erased_meanwhile()
        catalog.extend(*found[0])
        return self._use_catalog(catalog)

    def _check_not_replaced(self) -> None:
        """Call it when records are missing, which is damage only if the session still has its key."""
        if not self._lease.ask("select 1 from pageout.sessions where key = %s", [self._key]):
            raise self._erased_meanwhile()

    def _erased_meanwhile(self) -> ErasedMeanwhile:
        return ErasedMeanwhile(f"Session {self._name} was rewritten while it was being read. Try again.")

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            is_up_to_date = self._is_locked and self._opened_at == self._lease.statements
            if not is_up_to_date:
                self._open(takes_lock=not self._is_locked)
            try:
                yield
            finally:
                if self._held_rows or self._held_texts:
                    self._send(self._lock)
                    self._is_locked = False
            self._raise_if_write_was_lost()
        finally:
            self.unlock()

    def unlock(self) -> None:
        if self._is_locked:
            self._is_locked = False
            self._lease.clean_up(_UNLOCK, self._lock)

    def append(self, records: Sequence[Record]) -> None:
        if not records:
            return
        if self._key and any("healed" in record for record in records):
            self._append_healed(records)
            return
        if not self._key:
            self._start(*self._new_key_and_id())
        self._hold_back(records)

    def _append_healed(self, records: Sequence[Record]) -> None:
        old_key, catalog = self._key, self._catalog
        key, session_id = self._new_key_and_id()
        with self._lease.transaction():
            self._restart(key, session_id)
            self._lease.ask("update pageout.records set session = %s where session = %s", [key, old_key])
            self._use_key(key)
            catalog.key = key
            self.info.id, self.info.searchable = session_id, 0
            self._hold_back(records)

    def replace_records(self, records: Iterable[Record]) -> None:
        # The new records have a writer of their own, because this one is still read while they are made.
        successor = SessionWriter(self._connection, self._name)
        successor.appended_at = self.info.updated or None
        successor._start(*self._new_key_and_id())
        remaining = iter(records)
        with self._lease.transaction():
            for batch in iter(lambda: list(islice(remaining, _RECORDS_PER_BATCH)), []):
                successor._hold_back(batch)
            self._restart(successor._key, successor.info.id)
            self._lease.ask("delete from pageout.records where session = %s", [self._key])
            if not successor.info.size:
                self._lease.ask("delete from pageout.sessions where key = %s", [successor._key])
        self._connection.hold(self._stem, successor._catalog)
        self._open(takes_lock=False)

    def put_checkpoint_text(self, number: int, text: str) -> None:
        self._send_at_next_statement()
        self._held_texts[number] = files.utf8(text)
        self._highest_text = max(self._highest_text, number)

    def _new_key_and_id(self) -> tuple[int, int]:
        sql = f"select nextval('pageout.session_keys'), pageout.next_session_id(%s), {NO_WAIT_FOR_DISK}"
        ((key, session_id, _),) = self._lease.ask(sql, [self._tenant])
        if session_id > _HIGHEST_ID:
            raise StoreError(f"This tenant has used all of its {_HIGHEST_ID:,} sessions. Go on under another tenant.")
        return key, session_id

    def _start(self, key: int, session_id: int) -> None:
        self._use_key(key)
        self._use_catalog(Catalog(key))
        self.info = SessionInfo(self._name, session_id)

    def _restart(self, key: int, session_id: int) -> None:
        self._lease.ask("select pageout.restart_session(%s, %s, %s)", [self._key, key, session_id])

    def _hold_back(self, records: Sequence[Record]) -> None:
        catalog = self._catalog
        lines = list(map(line_of, records))
        self._send_at_next_statement()
        # If these records never reach the database, no record has this stamp, and the catalog is loaded again.
        catalog.stamp = secrets.randbits(_STAMP_BITS)
        catalog.info = self.info
        for record, line in zip(records, lines, strict=True):
            catalog.add(record, is_first=not catalog.records)
            catalog.records += 1
            self._held_rows.append(rows.record_row(self._tenant, catalog.records, record, line))
            self._held_bytes += len(line)
            self.info.size += len(line)
            if record["type"] == "entry":
                self._lines.keep(record["n"], line)
        catalog.info = copy(self.info)
        if self._held_bytes > _MOST_BYTES_HELD_BACK:
            self._send()

    def _send_at_next_statement(self) -> None:
        if self._lease.before_next != self._send:
            self._lease.send_held_back()
            self._lease.before_next = self._send

    def _send(self, unlock: tuple[int | None, int | None] = _NO_LOCK) -> None:
        if self._lease.before_next == self._send:
            self._lease.before_next = None
        self._raise_if_write_was_lost()
        held_rows, texts = self._held_rows, self._held_texts
        self._held_rows, self._held_texts, self._held_bytes = [], {}, 0
        after = added = None
        if held_rows:
            catalog = self._catalog
            state = {"key": self._key, "records": catalog.records, "stamp": catalog.stamp, "updated": self.appended_at}
            after = json.dumps(rows.session_row(self.info) | state)
            added = json.dumps(held_rows, ensure_ascii=False)
        values = [self._tenant, self._stem, after, added, rows.array_of(texts), list(texts.values()) or None, *unlock]
        try:
            self._lease.ask(_WRITE, values)
        except StoreError as error:
            self._lost_write = error
            raise

    def _raise_if_write_was_lost(self) -> None:
        """The statement that set a write off may be one whose caller goes on after a fault."""
        if self._lost_write:
            raise self._lost_write
