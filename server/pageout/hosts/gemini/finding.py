"""Where Gemini CLI keeps its settings and logs."""

import os
from collections.abc import Iterator
from pathlib import Path

# A file's name holds only the beginning of its session's id.
_ID_CHARS_IN_NAME = 8
# A main log is in `chats`, and a subagent's is one folder further down.
_LEVELS_BELOW_CHATS = 2


def config_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute()


def log_files() -> Iterator[Path]:
    return _chat_files("session-*.json", "session-*.jsonl", "*/*.jsonl")


def possible_files_of(session: str) -> list[Path]:
    """The files whose names fit a session, newest first."""
    paths = _chat_files(f"session-*-{session[:_ID_CHARS_IN_NAME]}.jsonl", f"*/{session}.jsonl")
    return sorted(paths, key=lambda path: path.stat().st_mtime, reverse=True)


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
        yield from sorted(config_folder().glob(f"tmp/*/chats/{pattern}"))
