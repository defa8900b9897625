"""Owner-only files and folders, written durably."""

import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_PRIVATE_FILE = 0o600
_PRIVATE_FOLDER = 0o700
_IN_USE_TRIES = 200
_IN_USE_PAUSE_SECONDS = 0.05


def open_files_are_locked() -> bool:
    """Whether a file that any process has open can be neither removed nor replaced, as on Windows."""
    return sys.platform == "win32"


def when_not_in_use(change: Callable[[], object]) -> None:
    """Remove or replace a file, waiting for others to close it where the system demands that."""
    if open_files_are_locked():
        for _ in range(_IN_USE_TRIES):
            with suppress(PermissionError):
                change()
                return
            time.sleep(_IN_USE_PAUSE_SECONDS)
    change()


def sync(descriptor: int) -> None:
    """Make what was written survive a power cut."""
    if sys.platform == "darwin":
        import fcntl

        # There `fsync` leaves the data in the drive's cache. Some file systems, such as SMB, offer nothing better.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open` that makes a new file owner-only."""
    return os.open(path, flags, _PRIVATE_FILE)


def make_folder(folder: Path) -> None:
    """Make a folder and its missing parents, all owner-only."""
    if folder.is_dir():
        return
    # `mkdir(parents=True)` would leave the parents readable by others.
    make_folder(folder.parent)
    folder.mkdir(_PRIVATE_FOLDER, exist_ok=True)
    sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Make the folder's new files survive a power cut. Windows has no such call."""
    if os.name == "nt":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, chunks: Iterable[bytes], keep_times: bool = False, keep_mode: bool = False) -> None:
    """Write a file in one step: readers see the old file or the new one, never a part.

    The file is owner-only, unless `keep_mode` gives it the permissions of the one that it replaces.
    """
    make_folder(path.parent)
    descriptor, name = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            sync(descriptor)
        if keep_mode:
            Path(name).chmod(stat.S_IMODE(path.stat().st_mode))
        if keep_times:
            old = path.stat()
            os.utime(name, ns=(old.st_atime_ns, old.st_mtime_ns))
        when_not_in_use(lambda: Path(name).replace(path))
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def utf8(text: str) -> bytes:
    """Encode any text. A lone surrogate becomes `\\udXXX`, which inside a JSON string is its own escape."""
    return text.encode(errors="backslashreplace")
