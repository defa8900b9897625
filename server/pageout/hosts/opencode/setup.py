"""What `pageout install opencode` changes."""

import json
import os
from importlib.resources import files
from pathlib import Path

from pageout.hosts.opencode.log.messages import SESSION_MARK
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.install.plan import Change, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note

_TOOLS = [f"{SERVER_NAME}_{tool}" for tool in TOOL_NAMES]
_RESTART = "Restart OpenCode."


def plan(launcher: Launcher) -> Plan:
    # OpenCode uses these folders on macOS and Windows too.
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    config = _config_in(folder)
    server = {"type": "local", "command": launcher.serve("opencode")}
    changes: list[Change] = [
        Setting(config, ("mcp", SERVER_NAME), server | ({"environment": launcher.env} if launcher.env else {})),
        OwnFile(folder / "plugins" / f"{SERVER_NAME}.js", _plugin(launcher)),
    ]
    rule = read_settings(config).get("permission")
    if not isinstance(rule, str):
        changes += [Setting(config, ("permission", tool), "allow") for tool in _TOOLS]
        return Plan(changes, [PRE_APPROVED, auto_compaction_note()], [_RESTART])
    approve = f'To pre-approve Pageout, change "permission" in {config} to {{"*": "{rule}"}} and install again.'
    return Plan(changes, [auto_compaction_note()], [_RESTART] if rule == "allow" else [approve, _RESTART])


def _config_in(folder: Path) -> Path:
    """OpenCode merges these files. Pageout stays in the one that it is in, or else takes the one that wins."""
    present = [path for name in ("opencode.jsonc", "opencode.json", "config.json") if (path := folder / name).exists()]
    for path in present:
        match read_settings(path):
            case {"mcp": dict(servers)} if SERVER_NAME in servers:
                return path
    return present[0] if present else folder / "opencode.json"


def _plugin(launcher: Launcher) -> str:
    setup = {"command": launcher.hook("opencode", "request"), "tools": _TOOLS, "mark": SESSION_MARK}
    return files(__package__).joinpath("plugin.js").read_text("utf-8").replace("PAGEOUT_SETUP", json.dumps(setup))
