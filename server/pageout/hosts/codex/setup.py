"""What `pageout install codex` changes."""

import os
from pathlib import Path

from pageout.hosts.codex.finding import config_folder
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, Launcher, is_pageout_hook
from pageout.install.plan import Change, ListItems, Plan, Setting
from pageout.install.remarks import PRE_APPROVED

_TRUST = "Start Codex, type /hooks and trust Pageout's SessionStart hook. Until then no checkpoint is put back."
_GRACE = "mcp_optional_startup_grace_ms"
# Odd, so that `uninstall` can tell it from a value of the user's.
_GRACE_MS = 10_001
_STARTUP_SECONDS = 60
_HOOK_SECONDS = 30


def plan(launcher: Launcher) -> Plan:
    config = config_folder() / "config.toml"
    hooks = config_folder() / "hooks.json"
    changes: list[Change] = [
        Setting(config, ("mcp_servers", SERVER_NAME), _server(launcher)),
        ListItems(hooks, ("hooks", "SessionStart"), [_after_compaction(launcher)], is_pageout_hook),
    ]
    notes = [PRE_APPROVED, "Codex compacts by itself. Pageout then adds its checkpoint, and search sees what went."]
    # Marking the server `required` would make Codex wait too, but also refuse to start if Pageout fails.
    if read_settings(config).get(_GRACE, _GRACE_MS) == _GRACE_MS:
        changes.append(Setting(config, (_GRACE,), _GRACE_MS))
        notes.append(f"Codex waits up to 10 s, not 1 s, for MCP servers ({_GRACE}), or it would start without Pageout.")
    return Plan(changes, notes, [_TRUST], lambda: _problems(config, hooks))


def _server(launcher: Launcher) -> dict[str, object]:
    server = launcher.server_entry("codex")
    env = dict(server.pop("env", {}))
    # Codex gives a server almost none of its own environment.
    if os.environ.get("CODEX_HOME"):
        env["CODEX_HOME"] = str(config_folder())
    server["default_tools_approval_mode"] = "approve"
    server["omit_tools_from"] = ["deferred"]
    server["startup_timeout_sec"] = _STARTUP_SECONDS
    if env:
        server["env"] = env
    return server


def _after_compaction(launcher: Launcher) -> dict[str, object]:
    command = launcher.hook_line("codex", "SessionStart", "powershell")
    # A limit of 0 lifts the cut at 2,500 tokens.
    hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS, "additionalContextLimit": 0}
    return {"matcher": "compact", "hooks": [hook]}


def _problems(config: Path, hooks: Path) -> list[str]:
    settings = read_settings(config)
    if settings.get("features", {}).get("hooks") is False:
        return [f"Hooks are off, so no checkpoint is put back. Remove features.hooks from {config}."]
    keys = _trust_keys(hooks)
    if not keys:
        return []
    states = settings.get("hooks", {}).get("state", {})
    for key in keys:
        state = states.get(key, {})
        if state.get("trusted_hash") and state.get("enabled") is not False:
            return []
    return [_TRUST]


def _trust_keys(hooks: Path) -> list[str]:
    """The keys under which Codex may have saved that the user trusts Pageout's hook."""
    groups = read_settings(hooks).get("hooks", {}).get("SessionStart", [])
    keys = []
    for index, group in enumerate(groups):
        if is_pageout_hook(group):
            keys.append(f"{hooks}:session_start:{index}:0")
            keys.append(f"{hooks.resolve()}:session_start:{index}:0")
    return keys
