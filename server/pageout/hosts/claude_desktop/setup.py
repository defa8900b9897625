"""What `pageout install claude-desktop` changes."""

from pageout.hosts.claude_desktop.finding import config_folder
from pageout.install.launcher import SERVER_NAME, Launcher
from pageout.install.plan import Plan, Setting
from pageout.install.remarks import NO_HISTORY


def plan(launcher: Launcher) -> Plan:
    config = config_folder(launcher.platform) / "claude_desktop_config.json"
    return Plan(
        [Setting(config, ("mcpServers", SERVER_NAME), launcher.server_entry("claude-desktop"))],
        notes=[NO_HISTORY],
        steps=[
            "Quit Claude Desktop and start it again.",
            'Choose "Always allow" when it first asks about each of Pageout\'s tools: no file can pre-approve them.',
        ],
    )
