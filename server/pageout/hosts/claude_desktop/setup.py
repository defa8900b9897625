"""What `pageout install claude-desktop` changes."""

import os
from pathlib import Path

from pageout.install.launcher import SERVER_NAME, Launcher
from pageout.install.plan import Plan, Setting
from pageout.install.remarks import NO_HISTORY


def plan(launcher: Launcher) -> Plan:
    config = _folder(launcher.platform) / "claude_desktop_config.json"
    return Plan(
        [Setting(config, ("mcpServers", SERVER_NAME), launcher.server_entry("claude-desktop"))],
        notes=[NO_HISTORY],
        steps=[
            "Quit Claude Desktop and start it again.",
            'Choose "Always allow" when it first asks about each of Pageout\'s tools: no file can pre-approve them.',
        ],
    )


def _folder(platform: str) -> Path:
    home = Path.home()
    if platform == "darwin":
        return home / "Library" / "Application Support" / "Claude"
    if platform != "win32":
        return Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "Claude")
    # The packaged (MSIX) build reads its own copy of the roaming folder.
    packages = Path(os.environ.get("LOCALAPPDATA") or home / "AppData" / "Local", "Packages")
    roaming = Path(os.environ.get("APPDATA") or home / "AppData" / "Roaming", "Claude")
    return next(packages.glob("Claude_*/LocalCache/Roaming/Claude"), roaming)
