"""The `Connection` on PostgreSQL: what is asked of all of a tenant's sessions together."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.stores.postgres import erasure
from pageout.stores.postgres.catalog import Catalog, Catalogs
from pageout.stores.postgres.chunk_index import PostgresChunkIndex
from pageout.stores.postgres.database import Lease
from pageout.stores.postgres.rows import info_of, key_of
from pageout.stores.postgres.session import PostgresSession

if TYPE_CHECKING:
    from pageout.stores.postgres.store import PostgresStore

# `gc` and `forget` go through every session, and must not hold the catalogs of all.
_MOST_CATALOGS_HELD = 32


class PostgresConnection:
    def __init__(self, store: "PostgresStore", lease: Lease, catalogs: Catalogs) -> None:
        self.store = store
        self.tenant = store.tenant
        self.lease = lease
        self._catalogs = catalogs
        self._held: dict[str, Catalog] = {}
        self._locked_early: list[PostgresSession] = []

    def catalog_of(self, stem: str) -> Catalog | None:
        """The one that this process had last, which may be out of date."""
        return self._held.get(stem) or self._catalogs.take(self.tenant, stem)

    def hold(self, stem: str, catalog: Catalog) -> None:
        if stem in self._held or len(self._held) < _MOST_CATALOGS_HELD:
            self._held[stem] = catalog

    def close(self) -> None:
        for session in self._locked_early:
            session.unlock()
        for stem, catalog in self._held.items():
            if catalog.key:
                self._catalogs.keep(self.tenant, stem, catalog)

    def session(self, name: str, will_write: bool = False) -> PostgresSession:
        session = PostgresSession(self, name, will_write)
        if will_write:
            self._locked_early.append(session)
        return session

    def sessions(self) -> list[SessionInfo]:
        sql = "select json_agg(sessions order by updated desc) from pageout.sessions where tenant = %s"
        return list(map(info_of, self.lease.value(sql, [self.tenant]) or []))

    def sessions_with_stand_in(self, key: str) -> list[str]:
        sql = (
            "select about from pageout.sessions"
            " where key = any(array(select session from pageout.records where stand_in = %s)) order by id desc"
        )
        return [json.loads(about)["name"] for (about,) in self.lease.ask(sql, [key_of(self.tenant, key)])]

    def chunk_index(
        self, sessions: Sequence[SessionInfo], kinds: Sequence[Kind], tool: str | None
    ) -> PostgresChunkIndex:
        return PostgresChunkIndex(self.lease, self.tenant, sessions, kinds, tool)

    def speed_up_search(self) -> None:
        """The database's own vacuum does that."""

    def erasing(self) -> AbstractContextManager[bool]:
        return erasure.erasing(self.lease, self.tenant)

    def wait_for_writers(self) -> None:
        erasure.wait_for_writers(self.lease, self.tenant)

    def erase_damaged_records_holding(self, texts: Sequence[str]) -> None:
        erasure.blank_damaged_lines(self.lease, self.tenant, texts)

    def remove_unused_blobs(self) -> None:
        erasure.remove_unused_blobs(self.lease, self.tenant)

    def purge(self) -> None:
        """Replacing a session's records has deleted all that came from them, so the others stay searchable."""
        erasure.remove_unrecorded_checkpoints(self.lease, self.tenant)
        erasure.vacuum(self.lease)

    def size(self) -> int:
        return self.store.used_bytes()
