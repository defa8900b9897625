"""Find what keeps Pageout from working in a host."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pageout.errors import PageoutError
from pageout.hosts.install import plan_for
from pageout.hosts.install.documents import read_settings
from pageout.hosts.install.edits import edits_for
from pageout.hosts.install.launcher import SERVER_NAME
from pageout.hosts.install.plan import Plan, Setting
from pageout.hosts.install.probe import server_problem


@dataclass(frozen=True)
class Diagnosis:
    host: str
    status: Literal["ok", "broken", "not installed"]
    problems: list[str] = field(default_factory=list)
    """Each names its fix."""


def diagnose(host: str) -> Diagnosis:
    try:
        plan = plan_for(host)
        if not edits_for(plan, installed=False):
            return Diagnosis(host, "not installed")
        problems = [*_outdated(host, plan), *_server_problems(host, plan), *plan.problems()]
    except PageoutError as error:
        problems = [str(error)]
    return Diagnosis(host, "broken" if problems else "ok", problems)


def _outdated(host: str, plan: Plan) -> list[str]:
    return [
        f"{edit.path} does not match this installation of Pageout. Run `pageout install {host}`."
        for edit in edits_for(plan, installed=True)
    ]


def _server_problems(host: str, plan: Plan) -> list[str]:
    """Start the server from what the host's file says now, which may not be what `install` wrote."""
    setting = next((c for c in plan.changes if isinstance(c, Setting) and _describes_server(c)), None)
    if setting is None:
        return []
    entry: Any = read_settings(setting.path)
    for key in setting.keys:
        entry = (entry or {}).get(key)
    if not isinstance(entry, dict) or not entry.get("command"):
        return []
    if entry.get("enabled") is False or entry.get("disabled") is True:
        return [f"The server is switched off in {setting.path}. Switch it on there."]
    command = entry["command"] if isinstance(entry["command"], list) else [entry["command"], *entry.get("args", [])]
    problem = server_problem(host, command, entry.get("env") or entry.get("environment") or {})
    return [problem] if problem else []


def _describes_server(setting: Setting) -> bool:
    return setting.keys[-1] == SERVER_NAME and isinstance(setting.value, dict) and "command" in setting.value
