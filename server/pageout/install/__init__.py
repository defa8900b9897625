"""Registering Pageout with a host. Nothing on a hook's path imports this package."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from pageout.hosts import package_of
from pageout.install.launcher import Launcher
from pageout.install.plan import Plan
from pageout.install.registration import registered_store


def plan_for(host: str) -> Plan:
    """What installing this copy of Pageout changes in a host."""
    make_plan: Callable[[Launcher], Plan] = import_module(f"{package_of(host)}.setup").plan
    launcher = Launcher.current()
    plan = make_plan(launcher)
    if launcher.home:
        return plan
    # The server's entry keeps a store that was moved earlier, and the hooks must use the same one.
    home = registered_store(plan)
    if home:
        return make_plan(replace(launcher, home=home))
    return plan
