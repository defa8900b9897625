"""What `pageout install opencode` changes."""

import json
from importlib.resources import files
from pathlib import Path

from pageout.hosts.opencode.finding import config_folder
from pageout.hosts.opencode.log.messages import SESSION_MARK
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.install.plan import Change, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note

_TOOLS = [f"{SERVER_NAME}_{tool}" for tool in TOOL_NAMES]
_CONFIG_FILES = ("opencode.jsonc", "opencode.json", "config.json")
_RESTART = "Restart OpenCode."


def plan(launcher: Launcher) -> Plan:
    folder = config_folder()
    config = _config_in(folder)
    server: dict[str, object] = {"type": "local", "command": launcher.serve("opencode")}
    if launcher.env:
        server["environment"] = launcher.env
    changes: list[Change] = [
        Setting(config, ("mcp", SERVER_NAME), server),
        OwnFile(folder / "plugins" / f"{SERVER_NAME}.js", _plugin(launcher)),
    ]
    permission = read_settings(config).get("permission")
    if not isinstance(permission, str):
        for tool in _TOOLS:
            changes.append(Setting(config, ("permission", tool), "allow"))
        return Plan(changes, [PRE_APPROVED, auto_compaction_note()], [_RESTART])
    if permission == "allow":
        return Plan(changes, [auto_compaction_note()], [_RESTART])
    approve = f'To pre-approve Pageout, change "permission" in {config} to {{"*": "{permission}"}} and install again.'
    return Plan(changes, [auto_compaction_note()], [approve, _RESTART])


def _config_in(folder: Path) -> Path:
    """Of the files that OpenCode merges, the one that Pageout is in, or else the one that wins."""
    present = [folder / name for name in _CONFIG_FILES if (folder / name).exists()]
    for path in present:
        match read_settings(path):
            case {"mcp": dict(servers)} if SERVER_NAME in servers:
                return path
    if present:
        return present[0]
    return folder / "opencode.json"


def _plugin(launcher: Launcher) -> str:
    setup = {"command": launcher.hook("opencode", "request"), "tools": _TOOLS, "mark": SESSION_MARK}
    return files(__package__).joinpath("plugin.js").read_text("utf-8").replace("PAGEOUT_SETUP", json.dumps(setup))
