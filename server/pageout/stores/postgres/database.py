"""One database as a process uses it: each thread gets one connection, however deeply its calls nest."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from pageout.errors import StoreError
from pageout.stores.postgres.catalog import Catalogs
from pageout.stores.postgres.pool import Db, Pool

Values = Sequence[object] | Mapping[str, object]

NO_WAIT_FOR_DISK = "set_config('synchronous_commit', 'off', true)"
"""SQL for a statement whose work may be lost in a crash."""


class Lease:
    """A thread's use of a connection. Outside `transaction`, each statement is committed by itself."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._db: Db | None = None
        self.statements = 0
        """How many were asked so far."""
        self.before_next: Callable[[], None] | None = None
        """Sends the writes that are being held back, which any later statement must see."""
        self.read_ahead: dict[tuple[str, ...], Any] = {}
        """What came with a session, so that asking for it costs no round trip. A write or a lock makes it void."""

    def ask(self, sql: str, values: Values = ()) -> list[Any]:
        """The rows of one statement."""
        self.send_held_back()
        self.statements += 1
        try:
            if self._db is None:
                return self._ask_first(sql, values)
            return _rows(self._db, sql, values)
        except psycopg.Error as error:
            raise explained(error, self._pool.where) from error

    def send_held_back(self) -> None:
        send, self.before_next = self.before_next, None
        if send:
            send()

    def _ask_first(self, sql: str, values: Values) -> list[Any]:
        """Only here is a dead connection replaced: no lock is held yet, and every first statement can be repeated."""
        self._db = self._pool.take()
        try:
            return _rows(self._db, sql, values)
        except psycopg.Error:
            if not self._db.broken:
                raise
        self._pool.close_idle()
        self._db.close()
        self._db = self._pool.connect()
        return _rows(self._db, sql, values)

    def value(self, sql: str, values: Values = ()) -> Any:
        """The first value of the first row, or None."""
        for row in self.ask(sql, values):
            return row[0]
        return None

    def change(self, sql: str, values: Values = ()) -> list[Any]:
        """`ask`, for a statement after which `read_ahead` may be out of date."""
        self.read_ahead.clear()
        return self.ask(sql, values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.ask("begin")
        try:
            yield
            self.ask("commit")
        except BaseException:
            self.before_next = None
            self.clean_up("rollback")
            raise

    def clean_up(self, sql: str, values: Values = ()) -> None:
        """Roll back or unlock. If that fails, ending the connection does the same."""
        if self._db is None:
            return
        try:
            _rows(self._db, sql, values)
        except psycopg.Error:
            self._db.close()

    def end(self, is_clean: bool) -> None:
        if self._db is None:
            return
        if not is_clean:
            self._db.close()
        self._pool.give_back(self._db)


def _rows(db: Db, sql: str, values: Values) -> list[Any]:
    cursor = db.execute(sql, values, binary=True)
    if cursor.rownumber is None:
        return []
    return cursor.fetchall()


def explained(error: psycopg.Error, where: str) -> StoreError:
    """The error's first line only, since its details may quote a row."""
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return StoreError(f"Another process has been writing to the store at {where} for minutes. Try again.")
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return StoreError(
        f"The store at {where} cannot be used: {cause}. Nothing was dropped. "
        "Check the database and the setting store, and try again."
    )


class Database:
    def __init__(self, url: str, connections: int) -> None:
        self.pool = Pool(url, connections)
        self.catalogs = Catalogs()
        self._leases: dict[tuple[int, int], Lease] = {}
        """By process and thread."""

    @contextmanager
    def lease(self) -> Iterator[Lease]:
        """The lease that this thread has, or else a new one. It takes a connection when it first needs one."""
        user = (os.getpid(), threading.get_ident())
        if user in self._leases:
            yield self._leases[user]
            return
        lease = self._leases[user] = Lease(self.pool)
        is_clean = True
        try:
            yield lease
        except BaseException as error:
            # An interrupt may come between taking a lock and the code that lets it go.
            is_clean = isinstance(error, Exception)
            raise
        finally:
            del self._leases[user]
            lease.end(is_clean)

    def ask(self, sql: str, values: Values = ()) -> list[Any]:
        with self.lease() as lease:
            return lease.ask(sql, values)

    def value(self, sql: str, values: Values = ()) -> Any:
        with self.lease() as lease:
            return lease.value(sql, values)

    def change(self, sql: str, values: Values = ()) -> list[Any]:
        with self.lease() as lease:
            return lease.change(sql, values)


_databases: dict[tuple[str, int], Database] = {}


def database_at(url: str, connections: int) -> Database:
    """The same one for all of a process's stores and tenants. Nothing is opened yet."""
    key = (url, connections)
    if key in _databases:
        return _databases[key]
    return _databases.setdefault(key, Database(url, connections))
