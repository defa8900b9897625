"""Where OpenCode keeps a session."""

import os
from pathlib import Path

from pageout.hosts.opencode.log import database
from pageout.logs.log import Log
from pageout.logs.sample import Sample


def databases() -> list[Path]:
    """Each release channel has a database of its own."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "opencode")
    chosen = os.environ.get("OPENCODE_DB")
    paths = [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"), key=lambda path: len(path.name))
    return [path for path in paths if path.is_file()]


def log_of(session: str) -> Log | None:
    logs = (log for path in databases() for log in database.logs(Sample(path)))
    return next((log for log in logs if log.session == session), None)
