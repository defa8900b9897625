"""Where pi keeps its settings and sessions."""

import os
from pathlib import Path

from pageout.hosts.pi.log import logs
from pageout.logs.log import Log
from pageout.logs.sample import Sample

SESSION_MARK = "pi-log:"
"""Opens the `session` that the extension adds to a call: the mark, the session's id, a space and its file."""


def config_folder() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def log_files() -> list[Path]:
    folder = Path(os.environ.get("PI_CODING_AGENT_SESSION_DIR") or config_folder() / "sessions")
    return sorted(folder.expanduser().rglob("*.jsonl"))


def log_at(file: str | None, session: str) -> Log | None:
    """The session's log. There is none before the first reply, or with `--no-session`."""
    if not file or not Path(file).is_file():
        return None
    for log in logs(Sample(Path(file))):
        if log.session == session:
            return log
    return None


def log_named(session: str) -> Log | None:
    for path in log_files():
        if path.stem.endswith(f"_{session}"):
            return log_at(str(path), session)
    return None
