"""What `pageout install gemini` changes."""

from pathlib import Path

from pageout.hosts.gemini import rehearsal
from pageout.hosts.gemini.finding import config_folder
from pageout.hosts.new_window import REPLACING
from pageout.install.documents import read_settings
from pageout.install.edits import edits_for
from pageout.install.launcher import SERVER_NAME, TOOL_NAMES, Launcher, is_pageout_hook
from pageout.install.plan import Change, ListItems, Plan, Setting
from pageout.install.remarks import PRE_APPROVED, auto_compaction_note, flag_note, undo_flag_note

_HOOK_MILLISECONDS = 30_000
_REPLACING_EVENTS = ("BeforeModel", "AfterAgent", "BeforeAgent")
_RESTART = "Start Gemini CLI again, in a folder that you trust: elsewhere it runs no local server or hook."


def plan(launcher: Launcher) -> Plan:
    compresses = "Gemini CLI compresses by itself. Checkpoints and search see what it has dropped."
    return Plan(
        _plain_changes(launcher),
        notes=[PRE_APPROVED, compresses, flag_note("gemini")],
        steps=[_RESTART],
        problems=_problems,
        withdrawn=_replacing_changes(launcher),
    )


def replacing_plan(launcher: Launcher) -> Plan:
    """The plan with `--replace-history`."""
    warns = 'Gemini CLI shows each compaction as two "Agent execution blocked" warnings, and then carries on.'
    return Plan(
        [*_plain_changes(launcher), *_replacing_changes(launcher)],
        notes=[PRE_APPROVED, auto_compaction_note(), warns, undo_flag_note("gemini")],
        steps=[_RESTART],
        problems=lambda: [*_problems(), *rehearsal.problems(launcher)],
    )


def replaces_history() -> bool:
    written = Plan(_replacing_changes(Launcher.current()))
    return bool(edits_for(written, installed=False))


def _settings_file() -> Path:
    return config_folder() / "settings.json"


def _plain_changes(launcher: Launcher) -> list[Change]:
    own_tools = f"^mcp_{SERVER_NAME}_({'|'.join(TOOL_NAMES)})$"
    return [
        Setting(_settings_file(), ("mcpServers", SERVER_NAME), launcher.server_entry("gemini") | {"trust": True}),
        _hook(launcher, "BeforeTool", matcher=own_tools),
        _hook(launcher, "SessionEnd", runs="archive"),
    ]


def _replacing_changes(launcher: Launcher) -> list[Change]:
    changes: list[Change] = [Setting(_settings_file(), ("mcpServers", SERVER_NAME, "env", REPLACING), "1")]
    for event in _REPLACING_EVENTS:
        changes.append(_hook(launcher, event))
    return changes


def _hook(launcher: Launcher, event: str, runs: str = "", **group: str) -> ListItems:
    """`runs` is Pageout's name for the event, where that differs."""
    command = launcher.hook_line("gemini", runs or event)
    # They share a name, so that `/hooks disable` never leaves some of them on.
    hook = {"name": SERVER_NAME, "type": "command", "command": command, "timeout": _HOOK_MILLISECONDS}
    return ListItems(_settings_file(), ("hooks", event), [{**group, "hooks": [hook]}], is_pageout_hook)


def _problems() -> list[str]:
    project_settings = Path.cwd() / ".gemini" / "settings.json"
    problems = []
    for settings in dict.fromkeys([_settings_file(), project_settings]):
        problems += _problems_in(settings)
    return problems


def _problems_in(settings: Path) -> list[str]:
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
