"""Pageout's server as a host's file describes it now, which may not be what `install` wrote."""

from pathlib import Path
from typing import Any, NamedTuple

from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME
from pageout.install.plan import Plan, Setting


class Registration(NamedTuple):
    path: Path
    command: list[str]
    env: dict[str, str]
    is_on: bool


def registered(plan: Plan) -> Registration | None:
    setting = next(change for change in plan.changes if isinstance(change, Setting) and change.keys[-1] == SERVER_NAME)
    entry: Any = read_settings(setting.path)
    for key in setting.keys:
        entry = entry.get(key) if isinstance(entry, dict) else None
    if not isinstance(entry, dict) or not entry.get("command"):
        return None
    command = entry["command"] if isinstance(entry["command"], list) else [entry["command"], *entry.get("args", [])]
    env = entry.get("env") or entry.get("environment")
    is_on = entry.get("enabled") is not False and entry.get("disabled") is not True
    return Registration(setting.path, command, env if isinstance(env, dict) else {}, is_on)
