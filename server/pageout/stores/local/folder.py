"""Where each thing is in the store's folder, and whether the folder can be used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from pageout import files
from pageout.errors import NewerFormat, StoreError

_NEWEST_FORMAT = 1
_PATHS_CACHED = 256

# Every call needs these paths, and making one costs more than the system call that uses it.
_remembered = lru_cache(maxsize=_PATHS_CACHED)


def archives_folder(home: Path) -> Path:
    return home / "transcripts"


@_remembered
def archive_path(home: Path, stem: str) -> Path:
    return home.joinpath("transcripts", f"{stem}.jsonl")


def checkpoints_folder(home: Path, stem: str) -> Path:
    return archives_folder(home) / f"{stem}.checkpoints"


@_remembered
def checkpoint_path(home: Path, stem: str, number: int) -> Path:
    return checkpoints_folder(home, stem) / f"cp-{number}.md"


def read_checkpoint(home: Path, stem: str, number: int) -> str | None:
    try:
        return checkpoint_path(home, stem, number).read_bytes().decode(errors="replace")
    except FileNotFoundError:
        return None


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


def prepare(home: Path, tenant: str = "") -> None:
    """Make a new store's folders, and refuse a store of a newer format."""
    if not is_store(home):
        if tenant:
            # A tenant's folder is named by a hash.
            files.write_whole(tenant_name_path(home), [tenant.encode()])
        files.write_whole(top_level(home, "format"), [b"%d\n" % _NEWEST_FORMAT])
    for name in ("transcripts", "locks"):
        files.make_folder(top_level(home, name))


def is_store(home: Path) -> bool:
    """Whether the folder was prepared. Raises `NewerFormat`."""
    try:
        version = top_level(home, "format").read_bytes().strip()
    except FileNotFoundError:
        return False
    # Anything but a number is damage. Each archive has its version too.
    if version.isdigit():
        check_version(int(version), home)
    return True


def tenant_name_path(home: Path) -> Path:
    return home / "tenant"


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
