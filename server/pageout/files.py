"""Owner-only files and folders, written durably."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path


def private_opener(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def make_folder(folder: Path) -> None:
    # `mkdir(parents=True)` would leave the parents readable by others.
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """A new file survives a power cut only once its folder is synced too. Windows has no such call."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: Path, chunks: Iterable[bytes], keep_times: bool = False) -> None:
    """Readers see the old file or the new one, never a part."""
    make_folder(path.parent)
    descriptor, name = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(descriptor)
        if keep_times:
            os.utime(name, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(path.parent)


def utf8(text: str) -> bytes:
    """A lone surrogate becomes `\\udXXX`, which inside a JSON string is its own escape."""
    return text.encode(errors="backslashreplace")
