"""What `pageout install kilo` changes."""

from pageout.hosts.kilo import KILO
from pageout.hosts.opencode.setup import plan_of
from pageout.install.launcher import Launcher
from pageout.install.plan import Plan


def plan(launcher: Launcher) -> Plan:
    return plan_of(KILO, launcher, {})
