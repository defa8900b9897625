"""Delete what no record of a tenant needs, safely beside other workers, and without holding up other tenants."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pageout.stores.deriving import storable
from pageout.stores.lines import parse
from pageout.stores.postgres.database import Lease
from pageout.stores.postgres.rows import lock_number

_TABLES_WITH_TEXT = (
    "sessions",
    "records",
    "checkpoint_texts",
    "blobs",
    "small_values",
    "list_items",
    "ledgers",
    "chunks",
    "changes",
)

# An erasure takes as long as the tenant is large, so the wait has no limit.
_LOCK = "select set_config('lock_timeout', '0', true), pg_advisory_lock(hashtextextended('erasing ' || %s, 0))"
_UNLOCK = "select pg_advisory_unlock(hashtextextended('erasing ' || %s, 0))"
_WRITERS = """
select objid::integer from pg_locks
where locktype = 'advisory' and objsubid = 2 and classid::integer = %s and granted and pid <> pg_backend_pid()
    and database = (select oid from pg_database where datname = current_database())
"""
_WAIT_FOR_WRITER = "select pg_advisory_xact_lock(%s::integer, %s::integer)"
_IS_UNNAMED = """
tenant = %(tenant)s and name not in (
    select unnest(records.blobs) from pageout.sessions join pageout.records on session = key
    where sessions.tenant = %(tenant)s and records.blobs is not null)
"""
_IS_UNRECORDED = """
tenant = %(tenant)s and (stem, number) not in (
    select stem, checkpoint from pageout.sessions join pageout.records on session = key
    where sessions.tenant = %(tenant)s and checkpoint is not null)
"""
_LINES_HOLDING = """
select session, position, line from pageout.sessions join pageout.records on session = key
where tenant = %s and exists (
    select from unnest(%s::text[]) as needle where strpos(line, needle) > 0 or strpos(summary, needle) > 0)
"""


@contextmanager
def erasing(lease: Lease, tenant: str) -> Iterator[bool]:
    """Keep the tenant's other erasers out. Gives whether the last one was interrupted."""
    try:
        lease.change(_LOCK, [tenant])
        sql = "insert into pageout.erasures values (%s) on conflict do nothing returning 1"
        yield not lease.ask(sql, [tenant])
        lease.ask("delete from pageout.erasures where tenant = %s", [tenant])
    finally:
        lease.clean_up(_UNLOCK, [tenant])


def wait_for_writers(lease: Lease, tenant: str) -> None:
    for (session_lock,) in lease.change(_WRITERS, [lock_number(tenant)]):
        lease.ask(_WAIT_FOR_WRITER, [lock_number(tenant), session_lock])


def remove_unused_blobs(lease: Lease, tenant: str) -> None:
    """Mark, wait for the writers, then remove what is still marked. `put_blob` takes the mark off."""
    values = {"tenant": tenant}
    if lease.ask(f"update pageout.blobs set condemned = true where {_IS_UNNAMED} returning 1", values):
        wait_for_writers(lease, tenant)
        lease.ask(f"delete from pageout.blobs where condemned and {_IS_UNNAMED}", values)


def remove_unrecorded_checkpoints(lease: Lease, tenant: str) -> None:
    """Those of a session that was erased, and of a writer that was killed before it could add the record."""
    values = {"tenant": tenant}
    for (stem,) in lease.ask(f"select distinct stem from pageout.checkpoint_texts where {_IS_UNRECORDED}", values):
        with lease.transaction():
            lease.ask(_WAIT_FOR_WRITER, [lock_number(tenant), lock_number(stem)])
            sql = f"delete from pageout.checkpoint_texts where stem = %(stem)s and {_IS_UNRECORDED}"
            lease.ask(sql, values | {"stem": stem})


def blank_damaged_lines(lease: Lease, tenant: str, texts: Sequence[str]) -> None:
    """Empty each row that holds one of the texts and is no record. It stays damaged."""
    needles = [storable(text) for text in texts if "\0" not in text]
    for session, position, line in lease.ask(_LINES_HOLDING, [tenant, needles]):
        if not parse(line.encode()):
            sql = "update pageout.records set line = '#', summary = '{}' where session = %s and position = %s"
            lease.ask(sql, [session, position])


def vacuum(lease: Lease) -> None:
    """Give the room of deleted rows up for reuse. It keeps no reader or writer waiting, and overwrites nothing."""
    tables = ", ".join(f"pageout.{table}" for table in _TABLES_WITH_TEXT)
    lease.ask(f"vacuum (skip_locked, truncate false, index_cleanup on) {tables}")
