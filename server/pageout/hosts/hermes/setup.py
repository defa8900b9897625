"""What `pageout install hermes` changes."""

import json
import os
import subprocess
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from pageout.hosts.hermes.finding import config_folder
from pageout.hosts.hermes.tool_calls import schemas
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, Launcher
from pageout.install.plan import Change, ListItems, OwnFile, Plan, Setting
from pageout.install.remarks import auto_compaction_note, pause_notes

_HOST = "hermes"
_BUILT_IN_ENGINE = "compressor"
_ENGINE_BEFORE = "engine before"
_MANIFEST = f"name: {SERVER_NAME}\nversion: 1.0.0\ndescription: Hands every compaction to Pageout\n"
_TIMEOUT_SECONDS = 60
_RESTART = "Restart Hermes and its gateway. Update it if it is older than 0.19.0."


def plan(launcher: Launcher) -> Plan:
    config = config_folder() / "config.yaml"
    plugin = config_folder() / "plugins" / SERVER_NAME
    setup = plugin / "setup.json"
    # The engine adds the event to the command.
    entry: dict[str, Any] = {"hook": [*launcher.module("pageout"), "hook", _HOST]}
    if launcher.env:
        entry["env"] = launcher.env
    engine = _engine_in(config)
    before = engine
    if engine == SERVER_NAME:
        before = _entry_in(setup).get(_ENGINE_BEFORE)
    if before == _BUILT_IN_ENGINE:
        entry[_ENGINE_BEFORE] = before
    changes: list[Change] = [
        Setting(setup, (SERVER_NAME,), entry),
        OwnFile(plugin / "plugin.yaml", _MANIFEST),
        OwnFile(plugin / "tools.json", json.dumps(schemas(), indent=2) + "\n"),
        OwnFile(plugin / "__init__.py", files(__package__).joinpath("plugin.py").read_text("utf-8")),
    ]
    choice: list[Change] = [
        ListItems(config, ("plugins", "enabled"), [SERVER_NAME]),
        Setting(config, ("context", "engine"), SERVER_NAME, is_shared=True, before=before),
    ]
    problems = partial(_problems, config, setup)
    conflict = _other_engine(config)
    if conflict:
        return Plan(changes, steps=conflict, problems=problems, withdrawn=choice)
    return Plan([*changes, *choice], [auto_compaction_note(), *pause_notes()], [_RESTART], problems)


def _engine_in(config: Path) -> str | None:
    match read_settings(config):
        case {"context": {"engine": str(engine)}} if engine:
            return engine
    return None


def _entry_in(setup: Path) -> dict[str, Any]:
    match read_settings(setup):
        case {"pageout": dict(entry)}:
            return entry
    return {}


def _other_engine(config: Path) -> list[str]:
    engine = _engine_in(config)
    if engine in (None, _BUILT_IN_ENGINE, SERVER_NAME):
        return []
    return [
        f"Hermes runs one context engine, and {config} chooses {engine!r}. To use Pageout instead, disable that "
        "plugin, remove `context.engine` and run `pageout install hermes` again."
    ]


def _problems(config: Path, setup: Path) -> list[str]:
    return [*_config_problems(config), *_hook_problems(setup)]


def _config_problems(config: Path) -> list[str]:
    match read_settings(config):
        case {"plugins": {"disabled": list(disabled)}} if SERVER_NAME in disabled:
            return [f"Pageout's plugin is disabled. Run `hermes plugins enable {SERVER_NAME}`."]
        case {"compression": {"enabled": False}}:
            return [f"`compression.enabled` is off in {config}, so Hermes never asks Pageout to compact. Turn it on."]
    return _other_engine(config)


def _hook_problems(setup: Path) -> list[str]:
    """Call a tool as the engine does, in the root folder and with hardly any environment."""
    entry = _entry_in(setup)
    if "hook" not in entry:
        return []
    call = {"tool": "checkpoint_read", "arguments": {}, "messages": [], "may_compact": True}
    env = {name: os.environ[name] for name in ("HOME", "USERPROFILE", "SYSTEMROOT") if name in os.environ}
    try:
        done = subprocess.run(
            [*entry["hook"], "tool"],
            input=json.dumps({"session_id": None, **call}),
            env=env | entry.get("env", {}),
            cwd=Path.home().anchor,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
        reply = json.loads(done.stdout or "{}")
        reason = reply.get("error") or done.stderr.strip().rpartition("\n")[2]
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        reply, reason = {}, str(error)
    if "result" in reply:
        return []
    return [f"The engine cannot run Pageout ({entry['hook'][0]}): {reason.rstrip('.')}. Run `pageout install hermes`."]
