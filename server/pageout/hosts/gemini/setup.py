"""What `pageout install gemini` changes."""

from pathlib import Path

from pageout.hosts.gemini.finding import config_folder
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher, is_pageout_hook
from pageout.install.plan import ListItems, Plan, Setting
from pageout.install.remarks import PRE_APPROVED

_HOOK_MILLISECONDS = 30_000


def plan(launcher: Launcher) -> Plan:
    settings = config_folder() / "settings.json"
    return Plan(
        [
            Setting(settings, ("mcpServers", SERVER_NAME), launcher.server_entry("gemini") | {"trust": True}),
            ListItems(settings, ("hooks", "BeforeTool"), [_before_tool(launcher)], is_pageout_hook),
        ],
        notes=[PRE_APPROVED, "Gemini CLI compresses by itself. Checkpoints and search see what it has dropped."],
        steps=["Start Gemini CLI again, in a folder that you trust: elsewhere it runs no local server or hook."],
        problems=lambda: _problems(settings),
    )


def _before_tool(launcher: Launcher) -> dict[str, object]:
    command = launcher.hook_line("gemini", "BeforeTool", "powershell")
    return {
        "matcher": f"^mcp_{SERVER_NAME}_({'|'.join(TOOL_NAMES)})$",
        "hooks": [{"name": SERVER_NAME, "type": "command", "command": command, "timeout": _HOOK_MILLISECONDS}],
    }


def _problems(settings: Path) -> list[str]:
    match read_settings(settings):
        case {"hooksConfig": {"enabled": False}}:
            return [f"Hooks are off, so Pageout cannot tell the session. Remove hooksConfig.enabled from {settings}."]
        case {"hooksConfig": {"disabled": list(names)}} if SERVER_NAME in names:
            return [f"Pageout's hook is off. Type `/hooks enable {SERVER_NAME}` in Gemini CLI."]
        case {"mcp": {"allowed": list(names)}} if names and SERVER_NAME not in names:
            return [f'The server is not allowed. Add "{SERVER_NAME}" to mcp.allowed in {settings}.']
        case {"mcp": {"excluded": list(names)}} if SERVER_NAME in names:
            return [f'The server is excluded. Remove "{SERVER_NAME}" from mcp.excluded in {settings}.']
    return []
