"""What `pageout install claude-code` changes."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from pageout.hosts.claude_code.finding import config_folder, servers_file
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher, is_pageout_hook
from pageout.install.plan import Change, ListItems, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note

_HOST = "claude-code"
_MOD_EVENTS = ("calling", "check", "compact")
_HOOK_MATCHERS = {"PreToolUse": f"mcp__{SERVER_NAME}__.*", "PreCompact": "manual|auto", "SessionStart": "compact"}
_HOOK_SECONDS = 30
TOOLS = [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOL_NAMES]
"""The tools, as the host names them."""


def plan(launcher: Launcher) -> Plan:
    settings = config_folder() / "settings.json"
    changes: list[Change] = [
        Setting(servers_file(), ("mcpServers", SERVER_NAME), server_entry(launcher)),
        ListItems(settings, ("permissions", "allow"), TOOLS),
    ]
    for event, items in hooks(launcher).items():
        changes.append(ListItems(settings, ("hooks", event), items, is_pageout_hook))
    for name, text in mod_files(launcher).items():
        changes.append(OwnFile(config_folder() / "skills" / SERVER_NAME / name, text))
    return Plan(
        changes=changes,
        notes=[PRE_APPROVED, auto_compaction_note()],
        steps=["Restart Claude Code. Update it if it is older than 2.1.358."],
        problems=lambda: _problems(settings),
    )


def server_entry(launcher: Launcher) -> dict[str, Any]:
    # With `alwaysLoad`, the first request waits for the server to start.
    return {**launcher.server_entry(_HOST), "alwaysLoad": True}


def hooks(launcher: Launcher) -> dict[str, list[Any]]:
    """Pageout's items in the host's list of hooks for each event."""
    by_event: dict[str, list[Any]] = {}
    for event, matcher in _HOOK_MATCHERS.items():
        handler = {"type": "command", **launcher.hook_fields(_HOST, event), "timeout": _HOOK_SECONDS}
        by_event[event] = [{"matcher": matcher, "hooks": [handler]}]
    return by_event


def mod_files(launcher: Launcher, hooks: dict[str, list[Any]] | None = None) -> dict[str, str]:
    """The mod's files by path. The host loads a plugin in its skills folder with no marketplace and no question."""
    manifest = {"name": SERVER_NAME, "version": "1.0.0", "description": "Hands every compaction to Pageout"}
    commands = {event: launcher.hook(_HOST, event) for event in _MOD_EVENTS}
    return {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        # Versions without mods report an error unless `hooks` is there.
        "hooks/hooks.json": json.dumps({"hooks": hooks or {}, "modules": ["./register.js"]}) + "\n",
        "hooks/commands.js": f"export const COMMANDS = {json.dumps(commands, indent=2)}\n",
        "hooks/register.js": files(__package__).joinpath("register.js").read_text("utf-8"),
    }


def _problems(path: Path) -> list[str]:
    match read_settings(path):
        case {"disableAllHooks": True}:
            return [f"`disableAllHooks` in {path} turns off Pageout's mod and hooks. Remove it."]
        case {"enabledPlugins": {"pageout@skills-dir": False}}:
            return ["Pageout's mod is disabled. Run `claude plugin enable pageout@skills-dir`."]
    return []
