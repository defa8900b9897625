"""Where OpenCode keeps its settings and sessions."""

import os
from pathlib import Path

from pageout.hosts.opencode.log import database
from pageout.logs.log import Log
from pageout.logs.sample import Sample


def config_folder() -> Path:
    # OpenCode uses the XDG folders on macOS and Windows too.
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def databases() -> list[Path]:
    """The database that the user chose, or else that of each release channel."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", "opencode")
    chosen = os.environ.get("OPENCODE_DB")
    if chosen:
        paths = [folder / chosen]
    else:
        paths = list(folder.glob("opencode*.db"))
        # The stable channel's has the shortest name.
        paths.sort(key=lambda path: len(path.name))
    return [path for path in paths if path.is_file()]


def log_of(session: str) -> Log | None:
    for path in databases():
        for log in database.logs(Sample(path)):
            if log.session == session:
                return log
    return None
