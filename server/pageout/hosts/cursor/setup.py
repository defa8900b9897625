"""What `pageout install cursor` changes."""

from pageout.hosts.cursor.finding import config_folder
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher
from pageout.install.plan import ListItems, Plan, Setting
from pageout.install.remarks import NO_HISTORY, PRE_APPROVED

_RESTART = "Restart Cursor."


def plan(launcher: Launcher) -> Plan:
    folder = config_folder()
    server = Setting(folder / "mcp.json", ("mcpServers", SERVER_NAME), launcher.server_entry("cursor"))
    permissions = folder / "permissions.json"
    # An allowlist in this file overrides the one kept in the app, so Pageout must not be the one to start it.
    if not read_settings(permissions).get("mcpAllowlist"):
        allow = "Add Pageout's tools to the MCP allowlist in Cursor Settings, or Cursor asks before each call."
        return Plan([server], [NO_HISTORY], [_RESTART, allow])
    approvals = ListItems(permissions, ("mcpAllowlist",), [f"{SERVER_NAME}:{tool}" for tool in TOOL_NAMES])
    return Plan([server, approvals], [PRE_APPROVED, NO_HISTORY], [_RESTART])
