"""Where Hermes keeps its settings and sessions."""

import os
import sys
from pathlib import Path

DATABASE_NAME = "state.db"


def config_folder() -> Path:
    """That of the profile that `hermes` starts in."""
    root = _root()
    if root.parent.name == "profiles":
        return root
    chosen = root / "active_profile"
    if not chosen.exists():
        return root
    # Hooks load this module, and few users have profiles.
    from pageout.install.documents import read_text, refusing

    with refusing(chosen):
        profile = (read_text(chosen) or "").strip()
    if profile in ("", "default"):
        return root
    return root / "profiles" / profile


def databases() -> list[Path]:
    """That of the active profile, and of each other one that has Pageout's plugin."""
    root = _root()
    folders = [config_folder()]
    for folder in (root, *sorted(root.glob("profiles/*"))):
        if folder not in folders and (folder / "plugins" / "pageout").is_dir():
            folders.append(folder)
    return [folder / DATABASE_NAME for folder in folders if (folder / DATABASE_NAME).is_file()]


def _root() -> Path:
    moved = os.environ.get("HERMES_HOME", "").strip()
    if moved:
        return Path(moved)
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local", "hermes")
    return Path.home() / ".hermes"
