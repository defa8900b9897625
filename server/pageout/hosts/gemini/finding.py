"""Where Gemini CLI keeps its settings and logs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

# A file's name holds only the beginning of its session's id.
_ID_CHARS_IN_NAME = 8
# A main log is in `chats`, and a subagent's is one folder further down.
_LEVELS_BELOW_CHATS = 2
_START_IN_NAME = re.compile(r"(?P<minute>session-[\d-]+T\d\d-\d\d)-(?:(?P<number>\d+)-)?\w{8}$")


def config_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute()


def log_files() -> Iterator[Path]:
    return _chat_files("session-*.json", "session-*.jsonl", "*/*.jsonl")


def possible_files_of(session: str) -> list[Path]:
    """The files whose names fit a session, newest first."""
    paths = _chat_files(f"session-*-{session[:_ID_CHARS_IN_NAME]}.jsonl", f"*/{session}.jsonl")
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


def has_later_file(log: Path) -> bool:
    """Whether the session went on in another file, as it does after each clear."""
    if not _START_IN_NAME.match(log.stem):
        return False
    own = (log.stat().st_mtime, _in_order_of_start(log))
    siblings = log.parent.glob(f"session-*-{log.stem[-_ID_CHARS_IN_NAME:]}.jsonl")
    return any((path.stat().st_mtime, _in_order_of_start(path)) > own for path in siblings)


def project_root(log: Path) -> str | None:
    """The project's path, from the folder above `chats`. The log itself names it only by a hash."""
    for folder in log.absolute().parents[:_LEVELS_BELOW_CHATS]:
        if folder.name == "chats":
            try:
                return (folder.parent / ".project_root").read_text(encoding="utf-8").strip()
            except (OSError, UnicodeError):
                continue
    return None


def _chat_files(*patterns: str) -> Iterator[Path]:
    for pattern in patterns:
        yield from sorted(config_folder().glob(f"tmp/*/chats/{pattern}"), key=_in_order_of_start)


def _in_order_of_start(path: Path) -> tuple[Path, str, int, str]:
    """A name holds the minute, and a number if the session already had a file in that minute."""
    found = _START_IN_NAME.match(path.stem)
    if not found:
        return path.parent, path.name, 0, path.name
    return path.parent, found["minute"], int(found["number"] or 0), path.name
