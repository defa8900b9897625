"""The `Store` on PostgreSQL: one tenant's rows."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any, TypeVar

from pageout.archive.records import ForgottenText, Pin
from pageout.errors import StoreError
from pageout.protocols import ValueKind
from pageout.stores.names import CALL_SECONDS, call_hash, file_stem
from pageout.stores.postgres.connection import PostgresConnection
from pageout.stores.postgres.database import NO_WAIT_FOR_DISK, Database

T = TypeVar("T")

USED_BYTES = "select coalesce(sum(bytes), 0)::bigint from pageout.usage where usage.tenant = {}"

_ADD_VALUE = "insert into pageout.small_values (tenant, kind, name, stem, content) values (%s, %s, %s, %s, %b)"
_PUT_VALUE = f"""
{_ADD_VALUE}
on conflict (tenant, kind, name) do update set stem = excluded.stem, content = excluded.content, written = now()
"""
_IS_VALUE = "tenant = %s and kind = %s and name = %s"
_PUT_BLOB = """
insert into pageout.blobs (tenant, name, content) values (%s, %s, %b)
on conflict (tenant, name) do update set content = excluded.content, condemned = false
where blobs.condemned or blobs.content <> excluded.content
"""
_NOTE_READ = f"""
insert into pageout.reads values (%s, %s, extract(epoch from clock_timestamp()))
on conflict (tenant, stem) do update set at = excluded.at returning {NO_WAIT_FOR_DISK}
"""
_ADD_ITEM = """
insert into pageout.list_items (tenant, list, item) select %(tenant)s, %(list)s, %(item)s
where not exists (select from pageout.list_items where tenant = %(tenant)s and list = %(list)s and item = %(item)s)
"""


class PostgresStore:
    def __init__(self, database: Database, tenant: str) -> None:
        self.database = database
        self.tenant = tenant

    def run(self, work: Callable[[PostgresConnection], T]) -> T:
        """`work` is never run twice: after a lost connection nobody knows whether its last write was committed."""
        with self.database.lease() as lease, closing(PostgresConnection(self, lease, self.database.catalogs)) as opened:
            return work(opened)

    def close(self) -> None:
        self.database.pool.close_idle()

    def used_bytes(self) -> int:
        """Those of records, checkpoints, blobs and small values, before compression and without indexes."""
        return int(self.database.value(USED_BYTES.format("%s"), [self.tenant]))

    async def read_checkpoint(self, session: str, number: int) -> str | None:
        from anyio import to_thread

        return await to_thread.run_sync(self.checkpoint_text, session, number)

    def checkpoint_text(self, session: str, number: int) -> str | None:
        sql = "select content from pageout.checkpoint_texts where tenant = %s and stem = %s and number = %s"
        return _text(self.database.value(sql, [self.tenant, file_stem(session), number]))

    def value(self, kind: ValueKind, session: str) -> bytes | None:
        key = (self.tenant, kind, file_stem(session))
        with self.database.lease() as lease:
            if key in lease.read_ahead:
                value: bytes | None = lease.read_ahead[key]
            else:
                value = lease.value(f"select content from pageout.small_values where {_IS_VALUE}", key)
        return value

    def put_value(self, kind: ValueKind, session: str, value: bytes) -> None:
        stem = file_stem(session)
        self.database.change(_PUT_VALUE, [self.tenant, kind, stem, stem, value])

    def adopt_value(self, kind: ValueKind, stem: str, value: bytes) -> None:
        """Add a small value of another store, unless there is one."""
        self.database.change(f"{_ADD_VALUE} on conflict do nothing", [self.tenant, kind, stem, stem, value])

    def adopt_read(self, session: str, at: float) -> None:
        """Add the time when a session was read in another store, unless there is one."""
        sql = "insert into pageout.reads values (%s, %s, %s) on conflict do nothing"
        self.database.ask(sql, [self.tenant, file_stem(session), at])

    def take_value(self, kind: ValueKind, session: str) -> bytes | None:
        return self._take(kind, file_stem(session))

    def put_call(self, call_id: str, session: str, value: bytes) -> None:
        self.database.ask(_PUT_VALUE, [self.tenant, "call", call_hash(call_id), file_stem(session), value])
        sql = "delete from pageout.small_values where tenant = %s and kind = 'call' and written < now() - %s::interval"
        self.database.ask(sql, [self.tenant, f"{CALL_SECONDS} seconds"])

    def take_call(self, call_id: str) -> bytes | None:
        return self._take("call", call_hash(call_id))

    def _take(self, kind: str, name: str) -> bytes | None:
        sql = f"delete from pageout.small_values where {_IS_VALUE} returning content"
        for (value,) in self.database.change(sql, [self.tenant, kind, name]):
            return bytes(value)
        return None

    def erase_values_of(self, session: str) -> None:
        for table in ("small_values", "reads"):
            sql = f"delete from pageout.{table} where tenant = %s and stem = %s"
            self.database.change(sql, [self.tenant, file_stem(session)])

    def note_read(self, session: str) -> None:
        with suppress(StoreError):
            self.database.ask(_NOTE_READ, [self.tenant, file_stem(session)])

    def last_read(self, session: str) -> float:
        sql = "select coalesce(max(at), 0) from pageout.reads where tenant = %s and stem = %s"
        return float(self.database.value(sql, [self.tenant, file_stem(session)]))

    def erase_values_if(self, is_unwanted: Callable[[bytes], bool]) -> None:
        sql = "select tenant, kind, name from pageout.small_values where tenant = %s"
        for key in self.database.ask(sql, [self.tenant]):
            value = self.database.value(f"select content from pageout.small_values where {_IS_VALUE}", key)
            if value is not None and is_unwanted(value):
                self._take(*key[1:])

    def pins(self) -> list[Pin]:
        return [Pin(*fields) for fields in self._items("pins")]

    def change_pins(self, add: Sequence[Pin], remove: Sequence[Pin]) -> None:
        self._change_items("pins", add, remove)

    def blob(self, name: str) -> str | None:
        sql = "select content from pageout.blobs where tenant = %s and name = %s"
        return _text(self.database.value(sql, [self.tenant, name]))

    def put_blob(self, name: str, data: str) -> None:
        self.database.ask(_PUT_BLOB, [self.tenant, name, data.encode()])

    def forgotten_texts(self) -> list[ForgottenText]:
        return self._items("forgotten")

    def add_forgotten_texts(self, texts: Sequence[ForgottenText]) -> None:
        self._change_items("forgotten", add=texts, remove=())

    def remove_forgotten_texts(self, texts: Sequence[ForgottenText]) -> None:
        self._change_items("forgotten", add=(), remove=texts)

    def damage(self) -> list[str]:
        return []

    def _items(self, name: str) -> list[Any]:
        key = (self.tenant, name)
        sql = "select array(select item from pageout.list_items where tenant = %s and list = %s order by position)"
        with self.database.lease() as lease:
            items = lease.read_ahead.get(key)
            if items is None:
                items = lease.value(sql, key)
        return list(map(json.loads, items))

    def _change_items(self, name: str, add: Sequence[object], remove: Sequence[object]) -> None:
        if not add and not remove:
            return
        values = {"tenant": self.tenant, "list": name}
        with self.database.lease() as lease, lease.transaction():
            lease.change("select pg_advisory_xact_lock(hashtextextended(%(list)s || ' ' || %(tenant)s, 0))", values)
            for item in remove:
                sql = "delete from pageout.list_items where tenant = %(tenant)s and list = %(list)s and item = %(item)s"
                lease.ask(sql, values | {"item": json.dumps(item, sort_keys=True)})
            for item in add:
                lease.ask(_ADD_ITEM, values | {"item": json.dumps(item, sort_keys=True)})


def _text(content: bytes | None) -> str | None:
    if content is None:
        return None
    return content.decode(errors="replace")
