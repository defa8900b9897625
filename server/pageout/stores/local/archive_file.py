"""One session's append-only JSON Lines file."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pageout import files
from pageout.archive.records import Record
from pageout.stores.local.folder import check_version

Parsed = Mapping[str, Any]
"""A line as it was read. If the line is damaged, fields or all of it may be missing."""

_BLOB_NAME = re.compile(rb'\],"([0-9a-f]{40})"\]')

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def line_of(record: Record) -> bytes:
    return files.utf8(_encode(record)) + b"\n"


class ArchiveFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def identity(self) -> tuple[str, int]:
        """Which file this is, since `forget` replaces it, and its size."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return "", 0
        return str(status.st_ino), status.st_size

    def lines(self, offset: int = 0) -> Iterator[tuple[int, int, Parsed]]:
        """The start, end and content of each whole line."""
        with self.path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                parsed = _parse(line)
                if parsed.get("type") == "session":
                    check_version(parsed.get("version"), self.path)
                yield offset, offset + len(line), parsed
                offset += len(line)

    def read(self, spans: list[tuple[int, int]]) -> Iterator[Parsed]:
        """The lines with these offsets and lengths."""
        if not spans:
            return
        with self.path.open("rb", buffering=0) as file:
            for offset, length in spans:
                file.seek(offset)
                yield _parse(file.read(length))

    def blob_names(self) -> set[str]:
        """Found without parsing, so that a damaged line still keeps its blobs."""
        names: set[str] = set()
        with self.path.open("rb") as file:
            for line in file:
                if b'"blobs":' in line:
                    names.update(map(bytes.decode, _BLOB_NAME.findall(line)))
        return names

    def append(self, data: bytes, at: int) -> None:
        """Write after the last whole line, which ends at `at`. On failure the file is as it was."""
        with open(self.path, "ab", buffering=0, opener=files.private_opener) as file:
            try:
                # Whatever lies past `at` is half a line from a writer that died before acknowledging it.
                if file.tell() != at:
                    file.truncate(at)
                unwritten = memoryview(data)
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(at)
                raise
        if not at:
            files.sync_folder(self.path.parent)

    def replace(self, records: Iterable[Record]) -> None:
        files.write_whole(self.path, map(line_of, records), keep_times=True)


def _parse(line: bytes) -> Parsed:
    try:
        parsed = json.loads(line)
    except ValueError:
        return {}
    if not isinstance(parsed, dict):
        return {}
    return parsed
