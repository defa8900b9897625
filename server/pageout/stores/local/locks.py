"""The file locks by which the local store's writers take turns."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pageout.errors import StoreError
from pageout.stores.local import folder

_LOCK_SECONDS = 120
_POLL_SECONDS = 0.005


@contextmanager
def locked(home: Path, name: str, subject: str = "", seconds: float = _LOCK_SECONDS) -> Iterator[None]:
    """Hold the lock of this name in a prepared store. `subject` is what an error calls the locked thing."""
    lock = FileLock(folder.lock_path(home, name), timeout=seconds, mode=0o600, poll_interval=_POLL_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"Another process has been writing {subject or name} for minutes. Try again.") from None
    try:
        yield
    finally:
        lock.release()
