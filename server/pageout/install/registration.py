"""Pageout's server as a host's file describes it now, which may not be what `install` wrote."""

from pathlib import Path
from typing import Any, NamedTuple

from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME
from pageout.install.plan import Plan, Setting


class Registration(NamedTuple):
    """How a host starts the server, and the file that says so."""

    path: Path
    command: list[str]
    env: dict[str, str]
    is_on: bool


def registered(plan: Plan) -> Registration | None:
    """The server in the host's settings, or None if it is not there."""
    return registered_at(_server_setting(plan))


def registered_at(setting: Setting) -> Registration | None:
    """The server that is now where `setting` would put one."""
    server = _entry_at(setting)
    command = server.get("command")
    if not command:
        return None
    if not isinstance(command, list):
        command = [command, *server.get("args", [])]
    is_on = server.get("enabled") is not False and server.get("disabled") is not True
    return Registration(setting.path, command, _env_of(server), is_on)


def registered_store(plan: Plan) -> str | None:
    """The store that the host's settings give to Pageout, if they name one."""
    return _env_of(_entry_at(_server_setting(plan))).get("PAGEOUT_HOME")


def _entry_at(setting: Setting) -> dict[str, Any]:
    entry = read_settings(setting.path)
    for key in setting.keys:
        inner = entry.get(key)
        if not isinstance(inner, dict):
            return {}
        entry = inner
    return entry


def _env_of(entry: dict[str, Any]) -> dict[str, str]:
    env = entry.get("env") or entry.get("environment")
    if not isinstance(env, dict):
        return {}
    return env


def _server_setting(plan: Plan) -> Setting:
    for change in plan.changes:
        if isinstance(change, Setting) and change.keys[-1] == SERVER_NAME:
            return change
    raise AssertionError("every installation plan has an entry for Pageout")
