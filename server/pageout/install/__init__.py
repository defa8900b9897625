"""Registering Pageout with a host. A hook imports this package only to read a settings file that has comments."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from pageout.errors import BadInput
from pageout.hosts import package_of
from pageout.install.launcher import Launcher
from pageout.install.plan import Plan
from pageout.install.registration import registered_store


def plan_for(host: str, replace_history: bool = False) -> Plan:
    """What installing this copy of Pageout changes in a host. The plain plan also withdraws what the flag wrote."""
    setup = _setup_of(host)
    make_plan: Callable[[Launcher], Plan] = setup.plan
    if replace_history:
        if not hasattr(setup, "replacing_plan"):
            raise BadInput(f"--replace-history is only for codex and gemini. Run `pageout install {host}` without it.")
        make_plan = setup.replacing_plan
    launcher = Launcher.current()
    plan = make_plan(launcher)
    if launcher.home:
        return plan
    # The server's entry keeps a store that was moved earlier, and the hooks must use the same one.
    home = registered_store(plan)
    if home:
        return make_plan(replace(launcher, home=home))
    return plan


def replaces_history(host: str) -> bool:
    """Whether any of what `--replace-history` writes is in the host's settings."""
    setup = _setup_of(host)
    return hasattr(setup, "replacing_plan") and bool(setup.replaces_history())


def _setup_of(host: str) -> ModuleType:
    return import_module(f"{package_of(host)}.setup")
