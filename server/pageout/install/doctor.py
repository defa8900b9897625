"""Find what keeps Pageout from working in a host."""

from dataclasses import dataclass, field
from typing import Literal

from pageout.errors import PageoutError
from pageout.install import plan_for
from pageout.install.edits import edits_for
from pageout.install.plan import Plan
from pageout.install.probe import server_problem
from pageout.install.registration import registered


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
    if not (server := registered(plan)):
        return []
    if not server.is_on:
        return [f"The server is switched off in {server.path}. Switch it on there."]
    problem = server_problem(host, server.command, server.env)
    return [problem] if problem else []
