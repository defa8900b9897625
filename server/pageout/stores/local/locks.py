"""The file locks by which the local store's writers take turns."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from pageout.errors import StoreError
from pageout.stores.local import folder

_LOCK_SECONDS = 120
_POLL_SECONDS = 0.005
_LOCKS_CACHED = 256


@contextmanager
def locked(home: Path, name: str, subject: str = "", seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """Hold the lock of this name in a prepared store. `subject` is what an error calls the locked thing."""
    lock = _lock_at(folder.lock_path(home, name), os.getpid())
    try:
        lock.acquire(seconds, _POLL_SECONDS)
    except Timeout:
        raise StoreError(f"Another process has been writing {subject or name} for minutes. Try again.") from None
    try:
        yield
    finally:
        lock.release()


@lru_cache(maxsize=_LOCKS_CACHED)
def _lock_at(path: Path, _process: int) -> BaseFileLock:
    """Making one costs as much as taking it. Each thread holds it for itself, but it does not survive a fork."""
    return FileLock(path, mode=0o600)
