"""The store as a whole: opening it, recovering its index, and listing its sessions."""

import os
import sqlite3
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from pageout import files, progress
from pageout.archive.transcript import Transcript
from pageout.errors import StoreError
from pageout.stores.local import index
from pageout.stores.local.archive_file import VERSION, Archive, check_version, file_stem
from pageout.stores.local.indexing import SessionInfo, session_rows

T = TypeVar("T")


def in_store(home: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    """Run `work`, and once more on a new index if the old one turns out to be damaged."""
    try:
        _prepare(home)
        try:
            with index.connection(home) as db:
                return work(db)
        except sqlite3.Error as error:
            if not index.is_damage(error):
                raise
        index.discard(home)
        with index.connection(home) as db:
            return work(db)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(
            f"The store at {home} cannot be used: {error}. Nothing was dropped. "
            "Free disk space or make the folder writable, or set PAGEOUT_HOME to another folder."
        ) from error


def _prepare(home: Path) -> None:
    marker = home / "format"
    try:
        version = marker.read_bytes().strip()
    except FileNotFoundError:
        files.write_whole(marker, [b"%d\n" % VERSION])
    else:
        check_version(int(version) if version.isdigit() else version.decode(errors="replace"), home)
    for name in ("transcripts", "locks"):
        files.make_folder(home / name)


def all_sessions(home: Path, db: sqlite3.Connection) -> list[SessionInfo]:
    """Every session, newest first, after indexing any archive that the index does not cover."""
    rows = {row.stem: row for row in session_rows(db)}
    with os.scandir(home / "transcripts") as folder:
        found = {file.name.removesuffix(".jsonl"): file.stat() for file in folder if file.name.endswith(".jsonl")}
    for stem in rows.keys() | found.keys():
        if stem not in rows or stem not in found or rows[stem].indexed != found[stem].st_size:
            progress.report("Rebuilding the index")
            name = rows.pop(stem).name if stem in rows else _name_in(home / "transcripts" / f"{stem}.jsonl")
            if name and (transcript := Transcript(home, db, name).refreshed()).exists:
                rows[stem] = transcript.row
        if stem in rows and stem in found:
            rows[stem].updated = found[stem].st_mtime
    return sorted(rows.values(), key=lambda row: row.updated, reverse=True)


def _name_in(path: Path) -> str | None:
    for _, _, header in Archive(path).records():
        name = header.get("name")
        return name if isinstance(name, str) and file_stem(name) == path.stem else None
    return None


def project_of(folder: Path | str | None) -> str | None:
    """A project is a full path. Hosts with no project start the server in `/` or the home folder."""
    return _project_at(os.path.abspath(folder), os.path.expanduser("~")) if folder else None  # noqa: PTH100, PTH111


@lru_cache(maxsize=64)
def _project_at(folder: str, home: str) -> str | None:
    path = Path(folder).resolve()
    return None if path in (Path(path.anchor), Path(home).resolve()) else str(path)
