"""Where Claude Desktop keeps its settings."""

import os
from pathlib import Path


def config_folder(platform: str) -> Path:
    home = Path.home()
    if platform == "darwin":
        return home / "Library" / "Application Support" / "Claude"
    if platform != "win32":
        return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "Claude")
    # The packaged (MSIX) build reads its own copy of the roaming folder.
    packages = Path(os.environ.get("LOCALAPPDATA") or home / "AppData" / "Local", "Packages")
    roaming = Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming", "Claude")
    return next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), roaming)
