"""What `pageout install cursor` changes."""

from pathlib import Path

from pageout.hosts.install.documents import read_settings
from pageout.hosts.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.hosts.install.notes import NO_HISTORY, PRE_APPROVED
from pageout.hosts.install.plan import ListItems, Plan, Setting

_RESTART = "Restart Cursor."


def plan(launcher: Launcher) -> Plan:
    folder = Path.home() / ".cursor"
    server = Setting(folder / "mcp.json", ("mcpServers", SERVER_NAME), launcher.server_entry("cursor"))
    permissions = folder / "permissions.json"
    # An allowlist in this file overrides the one kept in the app, so Pageout must not be the one to start it.
    if not read_settings(permissions).get("mcpAllowlist"):
        allow = "Add Pageout's tools to the MCP allowlist in Cursor Settings, or Cursor asks before each call."
        return Plan([server], [NO_HISTORY], [_RESTART, allow])
    approvals = ListItems(permissions, ("mcpAllowlist",), [f"{SERVER_NAME}:{tool}" for tool in TOOL_NAMES])
    return Plan([server, approvals], [PRE_APPROVED, NO_HISTORY], [_RESTART])
