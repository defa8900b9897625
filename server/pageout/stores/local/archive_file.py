"""One session's append-only JSON Lines file."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pageout import files, limits
from pageout.errors import BadInput, StoreError

VERSION = 1
Record = dict[str, Any]

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def line_of(record: Record) -> bytes:
    return files.utf8(_encode(record)) + b"\n"


def file_stem(name: str) -> str:
    """Readable, inside the store whatever the name, and distinct on file systems that ignore case."""
    if not name.strip() or len(name) > limits.SESSION_NAME_CHARS or not name.isprintable():
        raise BadInput(f"A session name is 1 to {limits.SESSION_NAME_CHARS} printable characters on one line.")
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:48].strip("-") or "session"
    return f"{readable}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def check_version(version: Any, where: Path) -> None:
    if not isinstance(version, int) or version > VERSION:
        raise StoreError(
            f"{where} has store format {version}, and this Pageout reads up to {VERSION}. "
            "Nothing was changed. Upgrade Pageout."
        )


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path

    def identity(self) -> tuple[str, int]:
        """Which file this is, since `forget` replaces it, and its size."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return "", 0
        return str(status.st_ino), status.st_size

    def records(self, offset: int = 0) -> Iterator[tuple[int, int, Record]]:
        """Start, end and content of each whole line. A damaged line is an empty record."""
        with self.path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                record = _parse(line)
                if record.get("type") == "session":
                    check_version(record.get("version"), self.path)
                yield offset, offset + len(line), record
                offset += len(line)

    def read(self, spans: list[tuple[int, int]]) -> Iterator[Record]:
        if spans:
            with self.path.open("rb", buffering=0) as file:
                for offset, length in spans:
                    file.seek(offset)
                    yield _parse(file.read(length))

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


def _parse(line: bytes) -> Record:
    try:
        record = json.loads(line)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
