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
    server: Any = read_settings(setting.path)
    for key in setting.keys:
        server = server.get(key)
        if not isinstance(server, dict):
            return None
    command = server.get("command")
    if not command:
        return None
    if not isinstance(command, list):
        command = [command, *server.get("args", [])]
    env = server.get("env") or server.get("environment")
    if not isinstance(env, dict):
        env = {}
    is_on = server.get("enabled") is not False and server.get("disabled") is not True
    return Registration(setting.path, command, env, is_on)


def registered_store(plan: Plan) -> str | None:
    """The store that the host's settings give to the server, if they name one."""
    server = registered(plan)
    if server is None:
        return None
    return server.env.get("PAGEOUT_HOME")


def _server_setting(plan: Plan) -> Setting:
    for change in plan.changes:
        if isinstance(change, Setting) and change.keys[-1] == SERVER_NAME:
            return change
    raise AssertionError("every installation plan registers the server")
