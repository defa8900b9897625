"""What the sweep remembers. It is about this machine's logs, so it lies beside the settings and not in the store."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pageout import files
from pageout.settings import Settings, default_home

EVERYWHERE = "*"
"""Stands for every project, among the folders in which archiving is off."""

_FILE_NAME = "sweep.json"
_KEY_CHARS = 16


@dataclass
class SweepState:
    installed: dict[str, float] = field(default_factory=dict)
    """When Pageout was installed in each host."""
    turned_off: list[str] = field(default_factory=list)
    """The folders in which archiving was off when the settings were last seen."""
    turned_on: dict[str, float] = field(default_factory=dict)
    """When it was first seen to be on again in a folder."""
    seen: dict[str, float] = field(default_factory=dict)
    """The time of change up to which each file or conversation is dealt with, by `key_of`."""

    def note_turned_off(self, folders: list[str]) -> None:
        for folder in self.turned_off:
            if folder not in folders:
                self.turned_on[folder] = time.time()
        self.turned_off = folders


def key_of(path: Path, session: str = "") -> str:
    """A hash, so that no name outlasts `pageout forget` here."""
    return hashlib.sha256(files.utf8(f"{path}\n{session}")).hexdigest()[:_KEY_CHARS]


def read_state(home: Path) -> SweepState:
    """A file that is missing or damaged means that no host is swept, until `pageout install` is run."""
    try:
        return SweepState(**json.loads((home / _FILE_NAME).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return SweepState()


@contextmanager
def changing_state(home: Path) -> Iterator[SweepState]:
    """The state, which is saved afterwards if it was changed."""
    from filelock import FileLock

    files.make_folder(home / "locks")
    with FileLock(home / "locks" / "sweep-state", mode=0o600):
        state = read_state(home)
        before = asdict(state)
        yield state
        if asdict(state) != before:
            files.write_whole(home / _FILE_NAME, [json.dumps(asdict(state)).encode()])


def note_installed(host: str) -> None:
    """Sweep this host's logs from now on. Installing again keeps the first date."""
    with changing_state(default_home()) as state:
        state.installed.setdefault(host, time.time())


def note_uninstalled(host: str) -> None:
    if host in read_state(default_home()).installed:
        with changing_state(default_home()) as state:
            state.installed.pop(host, None)


def note_settings(settings: Settings) -> SweepState:
    """Remember where archiving is off, so that what is said meanwhile is not swept up once it is on again."""
    folders = list(settings.auto_archive_except)
    if not settings.auto_archive:
        folders.append(EVERYWHERE)
    state = read_state(settings.home)
    if state.turned_off != folders:
        with changing_state(settings.home) as state:
            state.note_turned_off(folders)
    return state
