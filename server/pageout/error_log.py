"""The error log: a small file in the store's folder that says what failed, and where in the code.

It never holds an exception's message, which may quote a transcript or a secret. Only the hooks, the MCP server and
the command line write it. The Python API raises its errors, and leaves logging to the application.
"""

import json
import logging
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path
from traceback import walk_tb
from typing import Literal

from pageout.files import make_folder, private_opener
from pageout.settings import default_home

Door = Literal["hook", "mcp", "background", "command"]

_FILE_NAME = "errors.log"
_FILE_BYTES = 64 * 1024
_LOCK_SECONDS = 2
_CAUSES_KEPT = 4
_FRAMES_KEPT = 8
_NAME = re.compile(r"[\w./-]{0,40}", re.ASCII)


@dataclass(frozen=True)
class Cause:
    """One exception, without its message."""

    type: str
    errno: int | None
    detail: str
    """The system's own words for `errno`, SQLite's name for its error, or PostgreSQL's code."""
    frames: list[str]
    """Pageout's own frames as `module:function:line`, the innermost last."""


@dataclass(frozen=True)
class LoggedError:
    """One line of the error log."""

    time: str
    door: Door
    host: str
    event: str
    """The hook's event, the tool or MCP method, the background job, or the command."""
    causes: list[Cause]
    """The exception that was caught, then those that led to it."""


def log_error(error: BaseException, door: Door, event: str, host: str = "") -> None:
    """Add an error to the log. If the log cannot be written, nothing is raised or printed.

    `event` and `host` must come from the code or its command line, never from a request.
    """
    with suppress(Exception):
        now = datetime.now(UTC).isoformat(timespec="seconds")
        logged = LoggedError(now, door, _name_only(host), _name_only(event), causes_of(error))
        _append(default_home(), json.dumps(asdict(logged)))


def read_errors(home: Path) -> list[LoggedError]:
    """The errors in a store's log, oldest first. A file or line that cannot be read is passed over."""
    lines: list[bytes] = []
    for name in (f"{_FILE_NAME}.1", _FILE_NAME):
        with suppress(OSError):
            lines += (home / name).read_bytes().splitlines()
    errors = []
    for line in lines:
        with suppress(ValueError, TypeError, KeyError):
            fields = json.loads(line)
            fields["causes"] = [Cause(**cause) for cause in fields["causes"]]
            errors.append(LoggedError(**fields))
    return errors


def _name_only(text: str) -> str:
    if _NAME.fullmatch(text):
        return text
    return "unknown"


def causes_of(error: BaseException | None) -> list[Cause]:
    """An exception and those that led to it, without their messages."""
    causes: list[Cause] = []
    while error is not None and len(causes) < _CAUSES_KEPT:
        causes.append(_describe(error))
        error = _cause_of(error)
    return causes


def _cause_of(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        first: BaseException = error.exceptions[0]
        return first
    return error.__cause__ or error.__context__


def _describe(error: BaseException) -> Cause:
    errno = None
    detail = getattr(error, "sqlite_errorname", "")
    sqlstate = getattr(error, "sqlstate", None)
    if sqlstate:
        detail = sqlstate
    if isinstance(error, OSError) and isinstance(error.errno, int):
        errno = error.errno
        detail = os.strerror(errno)
    frames = []
    for frame, line in walk_tb(error.__traceback__):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("pageout."):
            frames.append(f"{module}:{frame.f_code.co_name}:{line}")
    return Cause(type(error).__name__, errno, detail, frames[-_FRAMES_KEPT:])


class _PrivateHandler(RotatingFileHandler):
    """Makes its files owner-only, and raises where the standard handler would print."""

    def _open(self) -> TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", opener=private_opener)

    def handleError(self, record: logging.LogRecord) -> None:
        raise


def _append(home: Path, line: str) -> None:
    # Slow to import, and the server imports this module while its host waits.
    from filelock import FileLock

    make_folder(home)
    # Many processes share the file, so each has it open, and may rotate it, only while it holds the lock.
    with FileLock(home / "errors.lock", timeout=_LOCK_SECONDS, mode=0o600):
        handler = _PrivateHandler(home / _FILE_NAME, maxBytes=_FILE_BYTES, backupCount=1)
        try:
            handler.handle(logging.makeLogRecord({"msg": line}))
        finally:
            handler.close()
