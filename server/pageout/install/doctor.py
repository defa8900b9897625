"""Find what keeps Pageout from working in a host."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pageout.error_log import LoggedError, read_errors
from pageout.errors import PageoutError
from pageout.hosts import HOST_NAMES
from pageout.install import plan_for, replaces_history
from pageout.install.edits import edits_for
from pageout.install.plan import Plan
from pageout.install.probe import server_problem
from pageout.install.registration import registered, registered_store
from pageout.operations.check_store import check_store
from pageout.session import Session
from pageout.settings import default_home

_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class Diagnosis:
    """The state of Pageout in one host."""

    host: str
    status: Literal["ok", "broken", "not installed"]
    problems: list[str] = field(default_factory=list)
    """Each names its fix."""


def is_installed(host: str) -> bool:
    """Whether a host's files hold anything of Pageout's, in working order or not."""
    try:
        return _installed_plan(host) is not None
    except PageoutError:
        return False


def _installed_plan(host: str) -> Plan | None:
    """What `install` would write in the way that it was last run. None if the host's files hold none of it."""
    plan = plan_for(host, replaces_history(host))
    if not edits_for(plan, installed=False):
        return None
    return plan


def diagnose(host: str) -> Diagnosis:
    """Compare a host's files with what `install` would write, and try the server that they name."""
    try:
        plan = _installed_plan(host)
        if plan is None:
            return Diagnosis(host, "not installed")
        problems = [*_outdated(host, plan), *_server_problems(host, plan), *plan.problems()]
        if replaces_history(host):
            problems = _advising_the_flag(host, problems)
    except PageoutError as error:
        problems = [str(error)]
    if problems:
        return Diagnosis(host, "broken", problems)
    return Diagnosis(host, "ok")


def _advising_the_flag(host: str, problems: list[str]) -> list[str]:
    """Installing again without the flag would take it out."""
    command = f"`pageout install {host}"
    return [problem.replace(f"{command}`", f"{command} --replace-history`") for problem in problems]


def store_problems(hosts: Sequence[str]) -> list[str]:
    """The damage in each store that these hosts use. All of it is read."""
    problems = _stores_in_app_data()
    for home in _stores_of(hosts):
        try:
            session = Session(home=home)
            # Checking must not make a store that is not there yet.
            if session.settings.store or home.is_dir():
                problems += session.store.run(check_store)
        except PageoutError as error:
            problems.append(str(error))
    return problems


def _stores_in_app_data() -> list[str]:
    """On Windows, packaged apps split a store that is in AppData, and `forget` then misses their part."""
    app_data = os.environ.get("LOCALAPPDATA")
    if not app_data:
        return []
    problems = []
    for hidden in sorted(Path(app_data).glob("Packages/*/LocalCache/Local/pageout")):
        problems.append(
            f"A packaged app has a store of its own at {hidden}, which search and `pageout forget` miss. "
            "Reach it by setting PAGEOUT_HOME to that folder, and delete the folder when you no longer need it."
        )
    if default_home() == Path(app_data, "pageout"):
        problems.append(
            f"The store is at {default_home()}, where Claude Desktop's writes go to a private copy. "
            f"Close all hosts and move it to {Path.home() / '.pageout'}."
        )
    return problems


def last_errors(hosts: Sequence[str]) -> list[LoggedError]:
    """The newest logged errors of these hosts, or of no host, oldest first."""
    errors = []
    for store in _stores_of(hosts):
        for error in read_errors(store):
            if error.host in hosts or error.host not in HOST_NAMES:
                errors.append(error)
    errors.sort(key=lambda error: error.time)
    return errors[-_ERRORS_SHOWN:]


def _stores_of(hosts: Sequence[str]) -> list[Path]:
    """The store of this environment, and any other that a host was installed with."""
    stores = {default_home().resolve()}
    for host in hosts:
        # `diagnose` reports a settings file that cannot be read.
        with suppress(PageoutError):
            store = registered_store(plan_for(host))
            if store:
                stores.add(Path(str(store)).expanduser().resolve())
    return sorted(stores)


def _outdated(host: str, plan: Plan) -> list[str]:
    problems = []
    for edit in edits_for(plan, installed=True):
        problems.append(f"{edit.path} does not match this installation of Pageout. Run `pageout install {host}`.")
    return problems


def _server_problems(host: str, plan: Plan) -> list[str]:
    server = registered(plan)
    if server is None:
        return []
    if not server.is_on:
        return [f"The server is switched off in {server.path}. Switch it on there."]
    problem = server_problem(host, server.command, server.env)
    if problem:
        return [problem]
    return []
