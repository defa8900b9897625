"""What `pageout install opencode` changes."""

import json
from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

from pageout.hosts.opencode.finding import config_folder
from pageout.hosts.opencode.obstacles import obstacles
from pageout.hosts.opencode.product import OPENCODE, SESSION_MARK, Product
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.install.plan import Change, OwnFile, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note, pause_notes

_TOOLS = [f"{SERVER_NAME}_{tool}" for tool in TOOL_NAMES]
_EVENTS = ("check", "request", "archive")


def plan(launcher: Launcher) -> Plan:
    # OpenCode 2 would otherwise offer the tools only inside scripts, with their descriptions cut short.
    return plan_of(OPENCODE, launcher, {"codemode": False})


def plan_of(product: Product, launcher: Launcher, server_options: Mapping[str, object]) -> Plan:
    folder = config_folder(product)
    config = _config_in(folder, product)
    server = {"type": "local", "command": launcher.serve(product.name), **server_options}
    if launcher.env:
        server["environment"] = launcher.env
    changes: list[Change] = [
        Setting(config, ("mcp", SERVER_NAME), server),
        OwnFile(folder / "plugins" / f"{SERVER_NAME}.js", _plugin(product, launcher)),
    ]
    notes = [auto_compaction_note(), *pause_notes()]
    steps = [f"Restart {product.title}."]
    permission = read_settings(config).get("permission")
    if not isinstance(permission, str):
        for tool in _TOOLS:
            changes.append(Setting(config, ("permission", tool), "allow"))
        notes.insert(0, PRE_APPROVED)
    elif permission != "allow":
        wanted = f'{{"*": "{permission}"}}'
        steps.insert(0, f'To pre-approve Pageout, change "permission" in {config} to {wanted} and install again.')
    return Plan(changes, notes, steps, partial(obstacles, product))


def _config_in(folder: Path, product: Product) -> Path:
    """Of the files that the host merges, the one that Pageout is in, or else the one that wins."""
    present = [folder / name for name in product.config_files if (folder / name).exists()]
    for path in present:
        match read_settings(path):
            case {"mcp": dict(servers)} if SERVER_NAME in servers:
                return path
    if present:
        return present[0]
    return folder / f"{product.name}.json"


def _plugin(product: Product, launcher: Launcher) -> str:
    commands = {event: launcher.hook(product.name, event) for event in _EVENTS}
    setup = {"host": product.title, "commands": commands, "tools": _TOOLS, "mark": SESSION_MARK}
    return files(__package__).joinpath("plugin.js").read_text("utf-8").replace("PAGEOUT_SETUP", json.dumps(setup))
