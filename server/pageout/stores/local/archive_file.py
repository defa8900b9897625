"""One session's append-only JSON Lines file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from pageout import files
from pageout.archive.records import Record
from pageout.stores import names
from pageout.stores.lines import Parsed, is_intact, line_of, parse, split_joined
from pageout.stores.local.folder import check_version

_BLOB_NAME = re.compile(rb'\],"([0-9a-f]{40})"\]')
_VERSION = re.compile(rb'\{"type":"session","version":(\d{1,9})\b')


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

    def changed_at(self) -> int:
        return self.path.stat().st_mtime_ns

    def lines(self, offset: int = 0) -> Iterator[tuple[int, int, Parsed]]:
        """The start, end and content of each whole line."""
        for start, line in self._raw_lines(offset):
            header = _VERSION.match(line)
            if header:
                check_version(int(header[1]), self.path)
            yield start, start + len(line), parse(line)

    def records(self) -> Iterator[Record]:
        for _, _, parsed in self.lines():
            if "type" in parsed:
                yield cast(Record, parsed)

    def session_name(self) -> str | None:
        """The name of the session that this file belongs to. None for a stray file, such as a copy."""
        stem = self.path.stem
        if not names.is_stem(stem):
            return None
        for _, _, parsed in self.lines():
            if parsed.get("type") == "session" and names.is_name_of(parsed["name"], stem):
                return str(parsed["name"])
        return names.name_for_stem(stem)

    def damaged_spans(self) -> Iterator[tuple[int, int]]:
        """The start and end of each damaged line."""
        for start, line in self._raw_lines(0):
            if not is_intact(line) and not parse(line):
                yield start, start + len(line)

    def _raw_lines(self, offset: int) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb") as file:
            file.seek(offset)
            for joined in file:
                lines = [joined]
                if not is_intact(joined):
                    lines = split_joined(joined)
                for line in lines:
                    if line.endswith(b"\n") or is_intact(line):
                        yield offset, line
                    offset += len(line)

    def read(self, spans: list[tuple[int, int]]) -> Iterator[Parsed]:
        """The lines with these offsets and lengths."""
        if not spans:
            return
        with self.path.open("rb") as file:
            for offset, length in spans:
                file.seek(offset)
                yield parse(file.read(length))

    def blob_names(self) -> set[str]:
        """Found without parsing, so that a damaged line still keeps its blobs."""
        found: set[str] = set()
        with self.path.open("rb") as file:
            for line in file:
                if b'"blobs":' in line:
                    found.update(map(bytes.decode, _BLOB_NAME.findall(line)))
        return found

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
                files.sync(file.fileno())
            except OSError:
                file.truncate(at)
                raise
        if not at:
            files.sync_folder(self.path.parent)

    def replace(self, records: Iterable[Record]) -> None:
        files.write_whole(self.path, map(line_of, records), keep_times=True)
