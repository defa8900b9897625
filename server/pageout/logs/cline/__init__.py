"""Read Cline's logs. Each is one JSON document, which Cline writes anew after every message.

`sessions.py` reads those of the CLI and of newer editor extensions, and `tasks.py` those of older extensions.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from pageout.logs.cline import sessions, tasks
from pageout.logs.log import Log
from pageout.logs.sample import Sample

_EXTENSION = "User/globalStorage/saoudrizwan.claude-dev"


def logs(sample: Sample) -> Iterator[Log]:
    yield from sessions.logs(sample)
    yield from tasks.logs(sample)


def log_files() -> list[Path]:
    """The files in which Cline keeps the user's conversations."""
    home = Path(os.environ.get("CLINE_DIR") or Path.home() / ".cline")
    data = Path(os.environ.get("CLINE_DATA_DIR") or home / "data")
    session_folder = Path(os.environ.get("CLINE_SESSION_DATA_DIR") or data / "sessions")
    paths = list(session_folder.glob("*/*.messages.json"))
    # VS Code and each of its forks have a folder, and so has the server of a remote session.
    editors = [*_settings_folder().glob(f"*/{_EXTENSION}"), *Path.home().glob(f".*/data/{_EXTENSION}")]
    for folder in (data, *editors):
        paths += folder.glob(f"tasks/*/{tasks.FILE_NAME}")
    return sorted(paths)


def _settings_folder() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
