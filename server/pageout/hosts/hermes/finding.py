"""Where Hermes keeps its settings."""

import os
import sys
from pathlib import Path

from pageout.install.documents import read_text, refusing


def config_folder() -> Path:
    """That of the profile that `hermes` starts in."""
    root = _root()
    if root.parent.name == "profiles":
        return root
    chosen = root / "active_profile"
    with refusing(chosen):
        profile = (read_text(chosen) or "").strip()
    if profile in ("", "default"):
        return root
    return root / "profiles" / profile


def _root() -> Path:
    moved = os.environ.get("HERMES_HOME", "").strip()
    if moved:
        return Path(moved)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "hermes")
    return Path.home() / ".hermes"
