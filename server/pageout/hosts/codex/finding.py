"""Where Codex keeps its settings and logs."""

import os
from collections.abc import Iterator
from pathlib import Path

_LOG_FOLDERS = ("sessions", "archived_sessions")
_ANY_LOG = "rollout-*.jsonl"


def config_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def config_file() -> Path:
    return config_folder() / "config.toml"


def log_files(pattern: str = _ANY_LOG) -> Iterator[Path]:
    for name in _LOG_FOLDERS:
        yield from sorted((config_folder() / name).rglob(pattern))


def newest_file_of(thread: str) -> Path | None:
    """The file in which a thread goes on. A rewind continues it in a later file, and an ephemeral thread has none."""
    return max(log_files(f"rollout-*{thread}*.jsonl"), key=lambda path: path.name, default=None)


def file_near(log: Path, thread: str) -> Path | None:
    """Another thread's file, beside `log` or in the same Codex home, which need not be this user's."""
    for path in _files_near(log):
        if path.stem.endswith(thread):
            return path
    return None


def _files_near(log: Path) -> Iterator[Path]:
    yield from log.parent.glob(_ANY_LOG)
    for folder in log.absolute().parents:
        if folder.name in _LOG_FOLDERS:
            for name in _LOG_FOLDERS:
                yield from (folder.parent / name).rglob(_ANY_LOG)
            return
