"""What `pageout install claude-code` changes."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from pageout.hosts.claude_code.finding import config_folder, servers_file, settings_files
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher, is_pageout_hook
from pageout.install.plan import Change, Keys, ListItems, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note, pause_notes

_HOST = "claude-code"
_MOD_EVENTS = ("calling", "check", "compact", "command")
_HOOK_MATCHERS = {"PreToolUse": f"mcp__{SERVER_NAME}__.*", "PreCompact": "manual|auto", "SessionStart": "compact"}
_HOOK_SECONDS = 30
# Each setting that stops the mod, with the value that does so and the fix.
_SWITCHES = (
    (("disableAllHooks",), True, "turns off Pageout's mod and hooks, so nothing is freed. Remove it."),
    (
        ("enabledPlugins", "pageout@skills-dir"),
        False,
        "disables Pageout's mod. Remove it, or run `claude plugin enable pageout@skills-dir`.",
    ),
)
TOOLS = [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOL_NAMES]
"""The tools, as the host names them."""


def plan(launcher: Launcher) -> Plan:
    settings = config_folder() / "settings.json"
    changes: list[Change] = [
        Setting(servers_file(), ("mcpServers", SERVER_NAME), server_entry(launcher)),
        ListItems(settings, ("permissions", "allow"), TOOLS),
    ]
    for event, items in (hooks(launcher) | _archive_hooks(launcher)).items():
        changes.append(ListItems(settings, ("hooks", event), items, is_pageout_hook))
    for name, text in mod_files(launcher).items():
        changes.append(OwnFile(config_folder() / "skills" / SERVER_NAME / name, text))
    return Plan(
        changes=changes,
        notes=[PRE_APPROVED, auto_compaction_note(), *pause_notes()],
        steps=["Restart Claude Code. Update it if it is older than 2.1.358."],
        problems=_problems,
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


def _archive_hooks(launcher: Launcher) -> dict[str, list[Any]]:
    """A turn does not wait for its hook. One that still runs when the host exits is ended, so the exit has its own."""
    handler = {"type": "command", **launcher.hook_fields(_HOST, "archive"), "timeout": _HOOK_SECONDS}
    return {"Stop": [{"hooks": [{**handler, "async": True}]}], "SessionEnd": [{"hooks": [handler]}]}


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


def _problems() -> list[str]:
    """What turns the mod off for a Claude Code that is started in this folder."""
    problems = []
    for keys, is_off, fix in _SWITCHES:
        value, path = _setting(keys)
        if value is is_off:
            problems.append(f"`{'.'.join(keys)}` in {path} {fix}")
    return problems


def _setting(keys: Keys) -> tuple[Any, Path | None]:
    """The value that applies, and the file that it comes from."""
    for path in settings_files(Path.cwd()):
        value: Any = read_settings(path)
        for key in keys:
            if not isinstance(value, dict):
                value = None
                break
            value = value.get(key)
        if value is not None:
            return value, path
    return None, None
