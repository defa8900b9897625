"""Archive what no hook did: the logs of installed hosts that were killed, or that ran without their hooks."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pageout import files
from pageout.error_log import log_error
from pageout.errors import StoreError
from pageout.hosts import host_named
from pageout.hosts.archiving import is_archived, is_within, was_removed
from pageout.hosts.log_session import session_of
from pageout.hosts.readers import NoConversation, each_log
from pageout.hosts.sweep_process import start_sweep
from pageout.hosts.sweep_state import EVERYWHERE, SweepState, changing_state, key_of, note_settings, read_state
from pageout.logs.log import Log
from pageout.session import Session
from pageout.settings import default_home, load_settings

# After this long no further log is begun. The next sweep goes on from there.
_SWEEP_SECONDS = 60
_COMMAND_WAIT_SECONDS = 3


class _ChangedFile(NamedTuple):
    changed_at: float
    path: Path
    host: str


def wait_for_sweep() -> None:
    """For commands that look across sessions. A long sweep goes on without them."""
    if not any(_changed_files(read_state(default_home()))):
        return
    process = start_sweep()
    if process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_COMMAND_WAIT_SECONDS)


def sweep() -> int:
    """Archive the logs that changed since `install` and since the last sweep. Gives the number of new entries."""
    from filelock import FileLock, Timeout

    settings = load_settings()
    if not read_state(settings.home).installed:
        return 0
    files.make_folder(settings.home / "locks")
    with suppress(Timeout), FileLock(settings.home / "locks" / "sweep", timeout=_SWEEP_SECONDS, mode=0o600):
        run = _Sweep(note_settings(settings))
        try:
            run.take_changed_files()
        finally:
            with changing_state(settings.home) as state:
                state.seen = run.state.seen
        if run.store_fault:
            raise run.store_fault
        return run.added
    return 0


def _changed_files(state: SweepState) -> Iterator[_ChangedFile]:
    for host, installed_at in state.installed.items():
        for path in host_named(host).log_files():
            changed_at = _time_of_change(path)
            if changed_at > installed_at and changed_at != state.seen.get(key_of(path)):
                yield _ChangedFile(changed_at, path, host)


def _time_of_change(path: Path) -> float:
    """0 if the file is gone. A database's newest changes are in the write-ahead log beside it."""
    changed_at = 0.0
    for file in (path, Path(f"{path}-wal")):
        with suppress(OSError):
            status = file.stat()
            # Merely reading a database leaves an empty one.
            if status.st_size:
                changed_at = max(changed_at, status.st_mtime)
    return changed_at


class _Sweep:
    def __init__(self, state: SweepState) -> None:
        self.state = state
        self.added = 0
        self.store_fault: StoreError | None = None
        self._deadline = time.monotonic() + _SWEEP_SECONDS

    def take_changed_files(self) -> None:
        # Oldest first, so that sessions end up in the order in which they were used.
        for file in sorted(_changed_files(self.state)):
            if self._is_late():
                return
            try:
                self._take_file(file)
            except StoreError as fault:
                # The file is left for the next sweep. The fault may be of one session only.
                self.store_fault = fault

    def _take_file(self, file: _ChangedFile) -> None:
        with _logging_faults(file.host):
            for log in each_log(file.path):
                if self._is_late():
                    return
                with _logging_faults(file.host):
                    self._take(log, file.host)
        self.state.seen[key_of(file.path)] = file.changed_at

    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def _take(self, log: Log, host: str) -> None:
        key = key_of(log.path, log.session)
        changed_at = log.changed_at()
        if changed_at <= self.state.installed[host] or changed_at == self.state.seen.get(key):
            return
        session = session_of(log)
        if self._is_wanted(session, log, changed_at):
            self.added += session.import_log(log).added
        self.state.seen[key] = changed_at

    def _is_wanted(self, session: Session, log: Log, changed_at: float) -> bool:
        off_then = [folder for folder, turned_on_at in self.state.turned_on.items() if changed_at <= turned_on_at]
        if EVERYWHERE in off_then or is_within(off_then, session, log):
            return False
        return is_archived(session, log) and not was_removed(session)


@contextmanager
def _logging_faults(host: str) -> Iterator[None]:
    """One bad log must not keep the others out. It is tried again when it changes."""
    try:
        yield
    except NoConversation:
        return
    except StoreError:
        raise
    except Exception as error:
        log_error(error, "background", "sweep", host)
