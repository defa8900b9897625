"""The local `Store`. Hooks load it before every tool call, so SQLite and locks are imported where they are used."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pageout import files
from pageout.protocols import Connection, ValueKind
from pageout.stores.local import folder
from pageout.stores.local.folder import explaining_faults
from pageout.stores.local.list_file import ListFile
from pageout.stores.names import CALL_SECONDS, call_hash, file_stem

if TYPE_CHECKING:
    from pageout.archive.records import ForgottenText, Pin

T = TypeVar("T")

VALUE_FOLDERS: dict[ValueKind, str] = {"request": "requests", "view": "views", "worktree": "worktrees"}


class LocalStore:
    def __init__(self, home: Path, tenant: str = "") -> None:
        self.home = home
        self._tenant = tenant

    def run(self, work: Callable[[Connection], T]) -> T:
        """Run `work`, and once more on a new index if the old one turns out to be damaged."""
        import sqlite3

        from pageout.stores.local import index
        from pageout.stores.local.connection import LocalConnection

        with explaining_faults(self.home, sqlite3.Error):
            folder.prepare(self.home, self._tenant)
            try:
                with index.connection(self.home) as db:
                    return work(LocalConnection(self, self.home, db))
            except sqlite3.Error as error:
                if not index.is_damage(error):
                    raise
            index.discard(self.home)
            with index.connection(self.home) as db:
                return work(LocalConnection(self, self.home, db))

    def close(self) -> None:
        from pageout.stores.local import index

        index.close_idle()

    async def read_checkpoint(self, session: str, number: int) -> str | None:
        import aiofiles

        path = folder.checkpoint_path(self.home, file_stem(session), number)
        with explaining_faults(self.home), suppress(FileNotFoundError):
            async with aiofiles.open(path, encoding="utf-8", errors="replace") as file:
                return await file.read()
        return None

    def value(self, kind: ValueKind, session: str) -> bytes | None:
        with explaining_faults(self.home):
            return _read(self._value_path(kind, session))

    def put_value(self, kind: ValueKind, session: str, value: bytes) -> None:
        with explaining_faults(self.home):
            files.write_whole(self._value_path(kind, session), [value])

    def take_value(self, kind: ValueKind, session: str) -> bytes | None:
        with explaining_faults(self.home):
            return _take(self._value_path(kind, session))

    def put_call(self, call_id: str, session: str, value: bytes) -> None:
        # The name starts with the call, for `take_call`, and ends with the session, for `erase_values_of`.
        path = self._calls / f"{call_hash(call_id)}.{file_stem(session)}"
        with explaining_faults(self.home):
            files.write_whole(path, [value])
            for unread in self._calls.iterdir():
                with suppress(OSError):
                    if unread.stat().st_mtime < time.time() - CALL_SECONDS:
                        unread.unlink()

    def take_call(self, call_id: str) -> bytes | None:
        with explaining_faults(self.home):
            for path in self._calls.glob(f"{call_hash(call_id)}*"):
                return _take(path)
        return None

    def erase_values_of(self, session: str) -> None:
        with explaining_faults(self.home):
            for kind in VALUE_FOLDERS:
                self._value_path(kind, session).unlink(missing_ok=True)
            self._read_marker(session).unlink(missing_ok=True)
            for path in self._calls.glob(f"*.{file_stem(session)}"):
                path.unlink(missing_ok=True)

    def note_read(self, session: str) -> None:
        marker = self._read_marker(session)
        with suppress(OSError):
            try:
                os.utime(marker)
            except FileNotFoundError:
                files.make_folder(marker.parent)
                marker.touch(mode=0o600)

    def last_read(self, session: str) -> float:
        with explaining_faults(self.home), suppress(FileNotFoundError):
            return self._read_marker(session).stat().st_mtime
        return 0.0

    def _read_marker(self, session: str) -> Path:
        return folder.read_marker_path(self.home, file_stem(session))

    def erase_values_if(self, is_unwanted: Callable[[bytes], bool]) -> None:
        with explaining_faults(self.home):
            for path in self._value_files():
                value = _read(path)
                if value is not None and is_unwanted(value):
                    path.unlink(missing_ok=True)

    def pins(self) -> list["Pin"]:
        from pageout.stores.local.pins import all_pins

        with explaining_faults(self.home):
            return all_pins(self.home)

    def change_pins(self, add: Sequence["Pin"], remove: Sequence["Pin"]) -> None:
        from pageout.stores.local.pins import change_pins

        with explaining_faults(self.home):
            folder.prepare(self.home, self._tenant)
            change_pins(self.home, add, remove)

    def blob(self, name: str) -> str | None:
        with explaining_faults(self.home):
            data = _read(folder.blob_path(self.home, name))
        if data is None:
            return None
        return data.decode(errors="replace")

    def put_blob(self, name: str, data: str) -> None:
        path = folder.blob_path(self.home, name)
        with explaining_faults(self.home), self._locked("blobs"):
            if _read(path) == data.encode():
                # Tells a concurrent `gc` that it is in use again.
                path.touch()
            else:
                files.write_whole(path, [data.encode()])

    def forgotten_texts(self) -> list["ForgottenText"]:
        with explaining_faults(self.home):
            return self._forgotten.read()

    def add_forgotten_texts(self, texts: Sequence["ForgottenText"]) -> None:
        self._change_forgotten_texts(add=texts, remove=())

    def remove_forgotten_texts(self, texts: Sequence["ForgottenText"]) -> None:
        self._change_forgotten_texts(add=(), remove=texts)

    def _change_forgotten_texts(self, add: Sequence["ForgottenText"], remove: Sequence["ForgottenText"]) -> None:
        with explaining_faults(self.home), self._locked("forgotten"):
            kept = [known for known in self.forgotten_texts() if known not in remove]
            self._forgotten.write([*kept, *add])

    def damage(self) -> list[str]:
        from pageout.stores.local.pins import damage_to_pins

        loss = "forgotten text may be archived again: run `pageout forget --text` for it again"
        with explaining_faults(self.home):
            return [*damage_to_pins(self.home), *self._forgotten.damage(loss)]

    def _locked(self, name: str) -> AbstractContextManager[None]:
        from pageout.stores.local.locks import locked

        files.make_folder(folder.lock_path(self.home, name).parent)
        return locked(self.home, name)

    @property
    def _calls(self) -> Path:
        return self.home / "calls"

    @property
    def _forgotten(self) -> ListFile:
        return ListFile(self.home / "forgotten.json", _is_forgotten_text)

    def _value_path(self, kind: ValueKind, session: str) -> Path:
        return self.home / VALUE_FOLDERS[kind] / file_stem(session)

    def _value_files(self) -> Iterator[Path]:
        yield from self._calls.glob("*")
        for name in VALUE_FOLDERS.values():
            yield from (self.home / name).glob("*")


def _is_forgotten_text(item: object) -> bool:
    match item:
        case {"opening": str(), "length": int(), "salt": str(), "hash": str()}:
            return True
    return False


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _take(path: Path) -> bytes | None:
    """Of several takers, only the one that removes the file gets its content."""
    value = _read(path)
    if value is None:
        return None
    try:
        path.unlink()
    except FileNotFoundError:
        return None
    return value
