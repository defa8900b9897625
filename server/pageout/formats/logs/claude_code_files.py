"""The files that Claude Code keeps beside a log: subagents' logs, and outputs too large to show the model."""

import re
from pathlib import Path

from pageout import limits

_SAVED_OUTPUT = re.compile(
    r"\s*(?:<persisted-output>|Error: result \([^\n]{0,200}? exceeds maximum allowed tokens)"
    r".{0,2000}?[/\\]([\w-]+)[/\\]tool-results[/\\]([\w.-]*\w)",
    re.DOTALL,
)


def session_folder(log: Path) -> Path:
    """The folder that a session shares with its subagents."""
    folders = (folder.parent for folder in log.parents[:3] if folder.name == "subagents")
    return next(folders, log.with_suffix("")) if log.name.startswith("agent-") else log.with_suffix("")


def saved_output(result: str, log: Path) -> str | None:
    """The whole output for which `result` is the host's notice, if it is still on disk."""
    notice = _SAVED_OUTPUT.match(result)
    if notice is None:
        return None
    # A tool can print a notice of its own, so the path is taken only as far as it lies beside the log.
    path = session_folder(log).with_name(notice[1]) / "tool-results" / notice[2]
    try:
        if path.suffix in (".txt", ".json") and not path.is_symlink() and path.stat().st_size <= limits.ENTRY_CHARS:
            return path.read_text("utf-8", "replace")
    except OSError:
        pass
    return None
