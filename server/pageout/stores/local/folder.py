"""Where each thing is in the store's folder, and whether the folder can be used."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from pageout import files, limits
from pageout.errors import BadInput, NewerFormat, StoreError

_NEWEST_FORMAT = 1
_READABLE_CHARS = 48
_HASH_CHARS = 12
_STEM = re.compile(r"[a-z0-9-]+-[0-9a-f]{12}")
_NAME_LOST = "name-lost-"
_PATHS_CACHED = 256

# Every call needs these paths, and making one costs more than the system call that uses it.
_remembered = lru_cache(maxsize=_PATHS_CACHED)


@_remembered
def file_stem(name: str) -> str:
    """A session's file name: readable, inside the store whatever the name, and distinct where case is ignored."""
    if not name.strip() or len(name) > limits.SESSION_NAME_CHARS or not name.isprintable():
        raise BadInput(f"A session name is 1 to {limits.SESSION_NAME_CHARS} printable characters on one line.")
    if name.startswith(_NAME_LOST) and is_stem(name.removeprefix(_NAME_LOST)):
        return name.removeprefix(_NAME_LOST)
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_READABLE_CHARS].strip("-")
    if not readable:
        readable = "session"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:_HASH_CHARS]}"


def is_stem(text: str) -> bool:
    return bool(_STEM.fullmatch(text))


def is_name_of(name: str, stem: str) -> bool:
    try:
        return file_stem(name) == stem
    except BadInput:
        return False


def name_for_stem(stem: str) -> str:
    """A name that leads to an archive whose first line is lost: its own, if the stem spells that out."""
    readable = stem.rpartition("-")[0]
    if file_stem(readable) == stem:
        return readable
    return _NAME_LOST + stem


def archives_folder(home: Path) -> Path:
    return home / "transcripts"


@_remembered
def archive_path(home: Path, stem: str) -> Path:
    return home.joinpath("transcripts", f"{stem}.jsonl")


def checkpoints_folder(home: Path, stem: str) -> Path:
    return archives_folder(home) / f"{stem}.checkpoints"


def checkpoint_path(home: Path, stem: str, number: int) -> Path:
    return checkpoints_folder(home, stem) / f"cp-{number}.md"


def blob_path(home: Path, name: str) -> Path:
    return home / "blobs" / name


@_remembered
def lock_path(home: Path, name: str) -> Path:
    return home.joinpath("locks", name)


def tenants_folder(home: Path) -> Path:
    return home / "tenants"


def files_under(path: Path) -> Iterator[Path]:
    """Every file in a store's folder or a part of it. The named tenants' files belong to stores of their own."""
    for parent, folders, names in os.walk(path):
        if Path(parent) == path and tenants_folder(path).name in folders:
            folders.remove(tenants_folder(path).name)
        for name in names:
            yield Path(parent, name)


def bytes_under(path: Path) -> int:
    """The size of all files in a folder, which other processes may be changing."""
    total = 0
    for file in files_under(path):
        with suppress(FileNotFoundError):
            if file.is_file():
                total += file.stat().st_size
    return total


@_remembered
def top_level(home: Path, name: str) -> Path:
    return home / name


@_remembered
def read_marker_path(home: Path, stem: str) -> Path:
    return home.joinpath("read", stem)


def prepare(home: Path) -> None:
    """Make a new store's folders, and refuse a store of a newer format."""
    marker = top_level(home, "format")
    try:
        version = marker.read_bytes().strip()
    except FileNotFoundError:
        files.write_whole(marker, [b"%d\n" % _NEWEST_FORMAT])
    else:
        # Anything but a number is damage. Each archive has its version too.
        if version.isdigit():
            check_version(int(version), home)
    for name in ("transcripts", "locks"):
        files.make_folder(top_level(home, name))


def check_version(version: int, where: Path) -> None:
    if version > _NEWEST_FORMAT:
        raise NewerFormat(
            f"{where} has store format {version}, and this Pageout reads up to {_NEWEST_FORMAT}. "
            "Nothing was changed. Upgrade Pageout."
        )


@contextmanager
def explaining_faults(home: Path, *other_faults: type[Exception]) -> Iterator[None]:
    """Turn a fault of the disk into a `StoreError` that says what to do."""
    faults: tuple[type[Exception], ...] = (OSError, *other_faults)
    try:
        yield
    except faults as error:
        raise StoreError(
            f"The store at {home} cannot be used: {error}. Nothing was dropped. "
            "Free disk space or make the folder writable, or set PAGEOUT_HOME to another folder."
        ) from error
