"""Where Cursor keeps its settings."""

from pathlib import Path


def config_folder() -> Path:
    return Path.home() / ".cursor"
