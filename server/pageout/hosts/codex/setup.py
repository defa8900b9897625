"""What `pageout install codex` changes."""

import os
from dataclasses import replace
from pathlib import Path

from pageout.hosts.codex import replacing_setup
from pageout.hosts.codex.finding import config_file, config_folder
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, Launcher, is_pageout_hook
from pageout.install.plan import Change, ListItems, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, flag_note

_TRUST = "Start Codex, type /hooks and trust Pageout's hooks. Until then no checkpoint is put back."
_GRACE = "mcp_optional_startup_grace_ms"
# Odd, so that `uninstall` can tell it from a value of the user's.
_GRACE_MS = 10_001
_STARTUP_SECONDS = 60
_HOOK_SECONDS = 30


def plan(launcher: Launcher) -> Plan:
    compacts = "Codex compacts by itself. Pageout then adds its checkpoint, and search sees what went."
    shared = _shared_plan(launcher)
    return replace(
        shared,
        notes=[*shared.notes, compacts, flag_note("codex")],
        steps=[_TRUST],
        problems=_hook_problems,
        withdrawn=replacing_setup.written(),
    )


def replacing_plan(launcher: Launcher) -> Plan:
    """The plan with `--replace-history`, which works without the hook."""
    shared = _shared_plan(launcher)
    added = replacing_setup.plan(launcher, _environment(launcher))
    return replace(added, changes=[*shared.changes, *added.changes], notes=[*shared.notes, *added.notes])


def replaces_history() -> bool:
    return bool(replacing_setup.written())


def _shared_plan(launcher: Launcher) -> Plan:
    config = config_file()
    hooks = config_folder() / "hooks.json"
    changes: list[Change] = [
        Setting(config, ("mcp_servers", SERVER_NAME), _server(launcher)),
        ListItems(hooks, ("hooks", "SessionStart"), [_after_compaction(launcher)], is_pageout_hook),
        ListItems(hooks, ("hooks", "Stop"), [_after_turn(launcher)], is_pageout_hook),
    ]
    notes = [PRE_APPROVED]
    # Marking the server `required` would make Codex wait too, but also refuse to start if Pageout fails.
    if read_settings(config).get(_GRACE, _GRACE_MS) == _GRACE_MS:
        changes.append(Setting(config, (_GRACE,), _GRACE_MS))
        notes.append(f"Codex waits up to 10 s, not 1 s, for MCP servers ({_GRACE}), or it would start without Pageout.")
    return Plan(changes, notes)


def _environment(launcher: Launcher) -> dict[str, str]:
    env = dict(launcher.env)
    # Codex gives a server almost none of its own environment.
    if os.environ.get("CODEX_HOME"):
        env["CODEX_HOME"] = str(config_folder())
    return env


def _server(launcher: Launcher) -> dict[str, object]:
    server = launcher.server_entry("codex")
    server.pop("env", None)
    env = _environment(launcher)
    server["default_tools_approval_mode"] = "approve"
    server["omit_tools_from"] = ["deferred"]
    server["startup_timeout_sec"] = _STARTUP_SECONDS
    if env:
        server["env"] = env
    return server


def _after_compaction(launcher: Launcher) -> dict[str, object]:
    command = launcher.hook_line("codex", "SessionStart")
    # A limit of 0 lifts the cut at 2,500 tokens.
    hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS, "additionalContextLimit": 0}
    return {"matcher": "compact", "hooks": [hook]}


def _after_turn(launcher: Launcher) -> dict[str, object]:
    """Until the user trusts it, the sweep archives Codex's sessions."""
    return {"hooks": [{"type": "command", "command": launcher.hook_line("codex", "archive"), "timeout": _HOOK_SECONDS}]}


def _hook_problems() -> list[str]:
    config = config_file()
    hooks = config_folder() / "hooks.json"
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
