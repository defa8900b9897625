"""What `pageout install pi` changes."""

import json
from importlib.resources import files
from pathlib import Path

from pageout.hosts.pi.finding import SESSION_MARK, config_folder
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.install.plan import OwnFile, Plan, Setting
from pageout.install.remarks import auto_compaction_note, pause_notes

_HOST = "pi"
_EVENTS = ("check", "compact", "archive")
_EXTENSION = f"extensions/{SERVER_NAME}.js"


def plan(launcher: Launcher) -> Plan:
    folder = config_folder()
    # Other exposures keep the tools out of the model's sight until it searches for them.
    server = {**launcher.server_entry(_HOST), "exposure": "direct"}
    return Plan(
        changes=[
            Setting(folder / "mcp.json", ("mcpServers", SERVER_NAME), server),
            OwnFile(folder / _EXTENSION, _extension(launcher)),
        ],
        notes=[auto_compaction_note(), *pause_notes()],
        steps=["Restart pi, or run /reload. Update it if it is older than 1.11.0."],
        problems=lambda: _problems(folder / "settings.json"),
    )


def _extension(launcher: Launcher) -> str:
    setup = {
        "commands": {event: launcher.hook(_HOST, event) for event in _EVENTS},
        "tools": [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOL_NAMES],
        "mark": SESSION_MARK,
    }
    return files(__package__).joinpath("extension.js").read_text("utf-8").replace("PAGEOUT_SETUP", json.dumps(setup))


def _problems(path: Path) -> list[str]:
    match read_settings(path):
        case {"extensions": list(chosen)} if f"-{_EXTENSION}" in chosen:
            return [f"Pageout's extension is switched off in {path}. Switch it on with `pi config`."]
        case {"extensions": list(chosen)} if "-builtin:mcp" in chosen:
            return [f"MCP is switched off in {path}, so Pageout has no tools. Switch it on with `pi config`."]
    return []
