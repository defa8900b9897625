"""Wipe from the store's folder what no record needs, safely beside other processes and after a kill."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pageout import files
from pageout.stores import names
from pageout.stores.lines import parse, split_joined
from pageout.stores.local import folder
from pageout.stores.local.archive_file import ArchiveFile
from pageout.stores.local.locks import locked

_ERASER = "erasing"
_POLL_SECONDS = 0.005
# Small values are written without a lock, in far less time than this.
_SMALL_WRITE_SECONDS = 1
_CHECKPOINT_NUMBER = re.compile(rb'"number": ?(\d+)')
_CONDEMNED = 315_705_600
"""The time that marks a blob as unused. It is in 1980, since some file systems know no earlier year."""


@contextmanager
def erasing(home: Path) -> Iterator[bool]:
    """Keep other erasers out. Gives whether the last one was interrupted."""
    marker = home / "erasing"
    # An erasure takes as long as the store is large, so the wait has no limit.
    with locked(home, _ERASER, seconds=-1):
        was_interrupted = marker.exists()
        os.close(files.private_opener(str(marker), os.O_CREAT | os.O_WRONLY))
        files.sync_folder(home)
        yield was_interrupted
        marker.unlink()


def wait_for_writers(home: Path) -> None:
    for path in folder.lock_path(home, _ERASER).parent.iterdir():
        if path.name != _ERASER:
            with locked(home, path.name):
                pass


def remove_unused_blobs(home: Path) -> None:
    """Mark, wait for the writers, then remove what is still marked. `put_blob` takes the mark off."""
    unused = _unnamed(home, [path for path in home.glob("blobs/*") if not path.suffix])
    if not unused:
        return
    for path in unused:
        os.utime(path, (_CONDEMNED, _CONDEMNED))
    wait_for_writers(home)
    for path in _unnamed(home, unused):
        with locked(home, "blobs"):
            if path.stat().st_mtime == _CONDEMNED:
                path.unlink()
    files.sync_folder(home / "blobs")


def _unnamed(home: Path, blobs: list[Path]) -> list[Path]:
    """Every archive counts, also one that is too damaged to be listed."""
    if not blobs:
        return []
    named: set[str] = set()
    for path in _archives(home):
        named |= ArchiveFile(path).blob_names()
    return [path for path in blobs if path.name not in named]


def _archives(home: Path) -> list[Path]:
    return list(folder.archives_folder(home).glob("*.jsonl"))


def remove_half_written_files(home: Path) -> None:
    """Those of writers that were killed. A live writer's is gone once it has been waited for."""
    leftovers = [path for path in folder.files_under(home) if path.suffix == ".partial"]
    if not leftovers:
        return
    wait_for_writers(home)
    deadline = time.monotonic() + _SMALL_WRITE_SECONDS
    for path in leftovers:
        is_small_value = path.parent.name in ("calls", "requests", "views")
        while is_small_value and path.exists() and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        path.unlink(missing_ok=True)


def remove_unrecorded_checkpoints(home: Path) -> None:
    """Those of a session that was erased, and of a writer that was killed before it could add the record."""
    for checkpoints in list(folder.archives_folder(home).glob("*.checkpoints")):
        stem = checkpoints.stem
        with locked(home, stem):
            unwanted = set(checkpoints.glob("cp-*.md"))
            with suppress(FileNotFoundError), folder.archive_path(home, stem).open("rb") as archive:
                for line in archive:
                    for number in _checkpoint_numbers(line):
                        unwanted.discard(folder.checkpoint_path(home, stem, number))
            for path in unwanted:
                path.unlink()


def _checkpoint_numbers(line: bytes) -> Iterator[int]:
    """Found without parsing, so that a damaged line still keeps its checkpoint."""
    if not line.startswith(b'{"type":"entry"'):
        yield from map(int, _CHECKPOINT_NUMBER.findall(line))


def blank_damaged_lines(home: Path, texts: Sequence[str]) -> None:
    """Overwrite each line that holds one of the texts and is no record. It stays damaged, and offsets stay true."""
    needles = list(map(files.utf8, texts))
    for path in _archives(home):
        with locked(home, path.stem):
            _blank_lines(path, needles)


def _blank_lines(path: Path, needles: list[bytes]) -> None:
    spans: list[tuple[int, int]] = []
    offset = 0
    with path.open("rb") as file:
        for joined in file:
            if _holds_any(joined, needles):
                spans += _spans_to_blank(joined, offset, needles, is_stray=not names.is_stem(path.stem))
            offset += len(joined)
    if not spans:
        return
    before = path.stat()
    with path.open("r+b", buffering=0) as file:
        for offset, length in spans:
            file.seek(offset)
            file.write(b"#" * length)
        files.sync(file.fileno())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _spans_to_blank(joined: bytes, offset: int, needles: list[bytes], is_stray: bool) -> Iterator[tuple[int, int]]:
    """A stray file, such as a copy, belongs to no session, so nothing has scrubbed even its sound lines."""
    for line in split_joined(joined):
        is_record = line.endswith(b"\n") and bool(parse(line))
        if _holds_any(line, needles) and (is_stray or not is_record):
            yield offset, len(line.rstrip(b"\n"))
        offset += len(line)


def _holds_any(line: bytes, needles: list[bytes]) -> bool:
    return any(needle in line for needle in needles)
