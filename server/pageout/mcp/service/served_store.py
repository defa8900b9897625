"""A tenant's store as a client may see it. Every read and write of a request passes through here.

No path or address of the server comes out of it. If it is confined, it holds one session and no other.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pageout.archive.records import SessionInfo
from pageout.archive.transcript import ErasedMeanwhile
from pageout.errors import BadInput, StoreError
from pageout.mcp.service.refusals import Outage
from pageout.protocols import Connection, Store, StoredSession
from pageout.stores.names import is_alias

T = TypeVar("T")


class _Passing:
    """Passes on whatever it does not define."""

    def __init__(self, inner: object) -> None:
        self._inner: Any = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class ServedStore(_Passing):
    def __init__(self, store: Store, only: str | None) -> None:
        super().__init__(store)
        self._store = store
        self._only = only

    def run(self, work: Callable[[Connection], T]) -> T:
        with _hiding_faults():
            return self._store.run(lambda connection: work(_ServedConnection(connection, self._only)))

    async def read_checkpoint(self, session: str, number: int) -> str | None:
        _check_reach(session, self._only)
        with _hiding_faults():
            return await self._store.read_checkpoint(session, number)


class _ServedConnection(_Passing):
    def __init__(self, connection: Connection, only: str | None) -> None:
        super().__init__(connection)
        self._connection = connection
        self._only = only

    def session(self, name: str, will_write: bool = False) -> StoredSession:
        _check_reach(name, self._only)
        stored = self._connection.session(name, will_write)
        # Two names can be made to share a stem, whose hash is short.
        own_name = stored.info.name
        if own_name and not is_alias(own_name):
            _check_reach(own_name, self._only)
        return _ServedSession(stored)

    def sessions(self) -> list[SessionInfo]:
        if self._only is None:
            return self._connection.sessions()
        info = self._connection.session(self._only).info
        if not info.size:
            return []
        return [info]

    def sessions_with_stand_in(self, key: str) -> list[str]:
        names = self._connection.sessions_with_stand_in(key)
        return [name for name in names if self._only in (None, name)]


class _ServedSession(_Passing):
    def checkpoint_location(self, number: int | None = None) -> str:
        return "the service's store"


def _check_reach(name: str, only: str | None) -> None:
    if only is None:
        return
    if is_alias(name):
        raise BadInput("With this token, a session's name cannot start with name-lost-.")
    if name != only:
        raise BadInput("Only this conversation can be read here. Name no session.")


@contextmanager
def _hiding_faults() -> Iterator[None]:
    """An `Outage` is no `StoreError`, so `compact` fails on it, and never answers with what it has not archived."""
    try:
        yield
    except ErasedMeanwhile:
        raise
    except StoreError as error:
        raise Outage from error
