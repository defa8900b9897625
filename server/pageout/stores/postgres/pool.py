"""A process's connections to one database.

psycopg-pool connects in the background. There a caller of a database that is down would wait for a timeout and never
learn the cause, and would go on failing for as long as the pool backs off once it is up again.
"""

import atexit
import os
import threading
import weakref
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from pageout.errors import BadInput, StoreError
from pageout.setting_values import shown_url
from pageout.stores.postgres.schema import migrate

Db = psycopg.Connection[Any]

_WAIT_SECONDS = 30
# The URL may set each of these otherwise.
_CONNECTION_DEFAULTS = {
    "application_name": "pageout",
    "connect_timeout": "4",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
# Every statement has an index, and a plan that was made while its table was empty must use that too.
# The keepalives free the locks of a worker whose machine has gone.
_SESSION_SETTINGS = """
set enable_seqscan = off; set jit = off; set plan_cache_mode = force_generic_plan;
set default_transaction_isolation = 'read committed'; set lock_timeout = '120s';
set tcp_keepalives_idle = 10; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3
"""


class Pool:
    def __init__(self, url: str, size: int) -> None:
        self.where = shown_url(url)
        self._parameters = _parameters_of(url)
        self._size = size
        self._all: weakref.WeakSet[Db] = weakref.WeakSet()
        self._start_empty()
        _pools.add(self)

    def _start_empty(self) -> None:
        self._places = threading.BoundedSemaphore(self._size)
        self._idle: list[Db] = []

    def take(self) -> Db:
        """An idle connection, which may have died since, or else a new one. It must be given back."""
        if not self._places.acquire(timeout=_WAIT_SECONDS):
            raise StoreError(
                f"All {self._size} connections to the store at {self.where} have been busy for {_WAIT_SECONDS} "
                "seconds. Nothing was dropped. Try again, or raise the setting store_connections."
            )
        with suppress(IndexError):
            return self._idle.pop()
        try:
            return self.connect()
        except BaseException:
            self._places.release()
            raise

    def give_back(self, db: Db) -> None:
        if db.pgconn.transaction_status == TransactionStatus.IDLE:
            self._idle.append(db)
        else:
            db.close()
        self._places.release()

    def connect(self) -> Db:
        """A connection that is no part of the pool, to a database whose schema is up to date."""
        db = psycopg.connect(autocommit=True, prepare_threshold=1, **self._parameters)
        self._all.add(db)
        try:
            db.execute(_SESSION_SETTINGS, prepare=False)
            migrate(db, self.where)
        except BaseException:
            db.close()
            raise
        return db

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def leave_to_parent(self) -> None:
        """After a fork. Closing a connection would end it for the parent, and keeping it would keep its locks."""
        for db in self._all:
            if not db.closed:
                os.close(db.fileno())
                _parents_connections.append(db)
        self._all.clear()
        self._start_empty()


def _parameters_of(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        # libpq's own message may quote the password.
        raise BadInput(
            f"The setting store, {shown_url(url)}, is not a valid URL. Write postgresql://USER:PASSWORD@HOST:PORT/"
            "DATABASE, with only libpq's parameters after a ?, and with special characters percent-encoded."
        ) from None
    return {**_CONNECTION_DEFAULTS, **given, "client_encoding": "UTF8"}


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()
_parents_connections: list[Db] = []


@atexit.register
def close_all_idle() -> None:
    for pool in list(_pools):
        pool.close_idle()


def _leave_all_to_parent() -> None:
    for pool in _pools:
        pool.leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_all_to_parent)
