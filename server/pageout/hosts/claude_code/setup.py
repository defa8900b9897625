"""What `pageout install claude-code` changes."""

import json
from importlib.resources import files
from pathlib import Path

from pageout.hosts.claude_code.finding import config_folder, servers_file
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher, is_pageout_hook
from pageout.install.plan import Change, ListItems, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note

_HOST = "claude-code"
_MOD_EVENTS = ("calling", "check", "compact")
_HOOK_MATCHERS = {"PreToolUse": f"mcp__{SERVER_NAME}__.*", "PreCompact": "manual|auto", "SessionStart": "compact"}
_HOOK_SECONDS = 30


def plan(launcher: Launcher) -> Plan:
    settings = config_folder() / "settings.json"
    # With `alwaysLoad`, the first request waits for the server to start.
    server = {**launcher.server_entry(_HOST), "alwaysLoad": True}
    changes: list[Change] = [
        Setting(servers_file(), ("mcpServers", SERVER_NAME), server),
        ListItems(settings, ("permissions", "allow"), [f"mcp__{SERVER_NAME}__{tool}" for tool in TOOL_NAMES]),
    ]
    for event in _HOOK_MATCHERS:
        changes.append(_hook(settings, launcher, event))
    changes += _mod(launcher)
    return Plan(
        changes=changes,
        notes=[PRE_APPROVED, auto_compaction_note()],
        steps=["Restart Claude Code. Update it if it is older than 2.1.358."],
        problems=lambda: _problems(settings),
    )


def _hook(settings: Path, launcher: Launcher, event: str) -> Change:
    # On Windows too the host runs hooks in a POSIX shell, Git Bash.
    handler = {"type": "command", "command": launcher.hook_line(_HOST, event, "sh"), "timeout": _HOOK_SECONDS}
    item = {"matcher": _HOOK_MATCHERS[event], "hooks": [handler]}
    return ListItems(settings, ("hooks", event), [item], is_pageout_hook)


def _mod(launcher: Launcher) -> list[Change]:
    """The mod's files. The host loads a plugin in its skills folder with no marketplace and no question."""
    manifest = {"name": SERVER_NAME, "version": "1.0.0", "description": "Hands every compaction to Pageout"}
    commands = {event: launcher.hook(_HOST, event) for event in _MOD_EVENTS}
    texts = {
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        # Versions without mods report an error unless `hooks` is there.
        "hooks/hooks.json": json.dumps({"hooks": {}, "modules": ["./register.js"]}) + "\n",
        "hooks/commands.js": f"export const COMMANDS = {json.dumps(commands, indent=2)}\n",
        "hooks/register.js": files(__package__).joinpath("register.js").read_text("utf-8"),
    }
    return [OwnFile(config_folder() / "skills" / SERVER_NAME / name, text) for name, text in texts.items()]


def _problems(path: Path) -> list[str]:
    match read_settings(path):
        case {"disableAllHooks": True}:
            return [f"`disableAllHooks` in {path} turns off Pageout's mod and hooks. Remove it."]
        case {"enabledPlugins": {"pageout@skills-dir": False}}:
            return ["Pageout's mod is disabled. Run `claude plugin enable pageout@skills-dir`."]
    return []
