"""Read all that a local store holds without its index, and so without writing to its folder."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pageout.archive.records import Record
from pageout.protocols import ValueKind
from pageout.stores.local import folder
from pageout.stores.local.archive_file import ArchiveFile
from pageout.stores.local.store import VALUE_FOLDERS
from pageout.stores.names import is_stem


class ArchivedSession:
    def __init__(self, home: Path, archive: ArchiveFile, name: str) -> None:
        self._home = home
        self._archive = archive
        self.name = name
        self.stem = archive.path.stem
        self.updated = archive.path.stat().st_mtime

    def records(self) -> Iterator[Record]:
        return self._archive.records()

    def damaged_lines(self) -> int:
        return len(list(self._archive.damaged_spans()))

    def checkpoint_text(self, number: int) -> str | None:
        return folder.read_checkpoint(self._home, self.stem, number)


def sessions_in(home: Path) -> list[ArchivedSession]:
    """The one last appended to comes last."""
    sessions = []
    for path in folder.archives_folder(home).glob("*.jsonl"):
        archive = ArchiveFile(path)
        name = archive.session_name()
        if name:
            sessions.append(ArchivedSession(home, archive, name))
    return sorted(sessions, key=lambda session: session.updated)


def stems_with_values(home: Path) -> set[str]:
    """A value's session need not have any records, so only its stem is known."""
    stems: set[str] = set()
    for name in VALUE_FOLDERS.values():
        stems.update(path.name for path in home.glob(f"{name}/*") if is_stem(path.name))
    return stems


def values_of(home: Path, stem: str) -> dict[ValueKind, bytes]:
    values = {}
    for kind, name in VALUE_FOLDERS.items():
        with suppress(FileNotFoundError):
            values[kind] = home.joinpath(name, stem).read_bytes()
    return values
