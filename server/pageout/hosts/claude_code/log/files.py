"""The files that Claude Code keeps beside a log: its parent's, its subagents', and outputs too large to show."""

import mmap
import re
from pathlib import Path

from pageout import limits

_SAVED_OUTPUT = re.compile(
    r"\s*(?:<persisted-output>|Error: result \([^\n]{0,200}? exceeds maximum allowed tokens)"
    r".{0,2000}?[/\\]([\w-]+)[/\\]tool-results[/\\]([\w.-]*\w)",
    re.DOTALL,
)
_MOST_LEVELS_BELOW_SUBAGENTS = 3
_NOT_FOUND = -1


def session_folder(log: Path) -> Path:
    """The folder that a session shares with its subagents."""
    if log.name.startswith("agent-"):
        for folder in log.parents[:_MOST_LEVELS_BELOW_SUBAGENTS]:
            if folder.name == "subagents":
                return folder.parent
    return log.with_suffix("")


def log_with_most_before(uuid: str, log: Path) -> Path:
    """Of the logs in this one's folder, the one in which a row comes latest."""
    pattern = re.compile(rb'"uuid": ?"%s"' % re.escape(uuid.encode(errors="replace")))
    candidates = [log, *sorted(log.parent.glob("*.jsonl"))]
    return max(candidates, key=lambda path: _offset(pattern, path))


def _offset(pattern: re.Pattern[bytes], path: Path) -> int:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            match = pattern.search(data)
            return match.start() if match else _NOT_FOUND
    except (OSError, ValueError):
        return _NOT_FOUND


def saved_output(result: str, log: Path) -> str | None:
    """The whole output for which `result` is the host's notice, if it is still on disk."""
    notice = _SAVED_OUTPUT.match(result)
    if notice is None:
        return None
    # A tool can print a notice of its own, so the path is taken only as far as it lies beside the log.
    session, name = notice.groups()
    path = session_folder(log).with_name(session) / "tool-results" / name
    if path.suffix not in (".txt", ".json"):
        return None
    try:
        if path.is_symlink() or path.stat().st_size > limits.ENTRY_CHARS:
            return None
        return path.read_text("utf-8", "replace")
    except OSError:
        return None
