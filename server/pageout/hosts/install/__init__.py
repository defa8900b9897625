"""Registering Pageout with a host. Nothing on a hook's path imports this package."""

from importlib import import_module

from pageout.hosts import package_of
from pageout.hosts.install.launcher import Launcher
from pageout.hosts.install.plan import Plan


def plan_for(host: str) -> Plan:
    plan: Plan = import_module(f"{package_of(host)}.setup").plan(Launcher.current())
    return plan
