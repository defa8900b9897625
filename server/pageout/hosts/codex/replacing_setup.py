"""What `--replace-history` adds to Codex's settings."""

from pathlib import Path
from typing import Any

from pageout.errors import BadInput
from pageout.hosts.codex import rehearsal, sizing
from pageout.hosts.codex.finding import config_file
from pageout.hosts.new_window import REPLACING
from pageout.install.documents import SettingsFile, read_text, refusing
from pageout.install.launcher import SERVER_NAME, Launcher
from pageout.install.plan import Change, Keys, Plan, Setting
from pageout.install.registration import registered_at
from pageout.install.remarks import undo_flag_note
from pageout.settings import load_settings

_NOTES_SERVER = ("mcp_servers", "notes")
_FEATURE = ("features", "token_budget")
_SIGNAL = ("mcp_servers", SERVER_NAME, "env", REPLACING)
_LIMIT = ("model_auto_compact_token_limit",)
_WINDOW = ("model_context_window",)
_MODULE = "pageout.hosts.codex.notes_server"
_STARTUP_SECONDS = 60
_CALL_SECONDS = 180
# Pageout's limit ends in 001, so that it can be told from one of the user's.
_LIMIT_STEP = 1_000
_LIMIT_MARK = 1
# Codex takes at most 2,000 bytes. Its own text sends the model to tools that are not there.
_GUIDANCE = (
    "Pageout manages your context. When a window ends, the next one opens with a checkpoint of the conversation, and "
    "transcript_search finds whatever that leaves out. Call new_context only after Pageout's compact tells you to. "
    "If another agent gave you your task, first write it down in full with checkpoint_write. "
    "If a window holds neither a request nor a checkpoint, call checkpoint_read. If that does not give you the task, "
    "stop and ask for it: never guess."
)


def plan(launcher: Launcher, env: dict[str, str]) -> Plan:
    """Raises `BadInput` if that would overwrite the user's own settings."""
    config = config_file()
    _refuse_to_overwrite()
    server = Setting(config, _NOTES_SERVER, _notes_server(launcher, env))
    changes: list[Change] = [
        Setting(config, _SIGNAL, "1"),
        server,
        Setting(config, _FEATURE, {"enabled": True, "guidance_message": _GUIDANCE}),
    ]
    limit = _limit_plan()
    notes = [
        "Codex now starts an empty window in place of each summary, and Pageout fills it. This rests on token_budget, "
        "a feature that Codex calls under development and warns of at each start.",
        "Codex does not start without Pageout's `notes` server, so uninstall before you move or remove Pageout.",
        "A thread with no log gets no checkpoint. Add `-c features.token_budget.enabled=false` to `--ephemeral`.",
        *limit.notes,
        "Trusting Pageout's hook in /hooks is optional. It fills a window if the `notes` server has died.",
        undo_flag_note("codex"),
    ]
    return Plan([*changes, *limit.changes], notes, ["Start Codex again."], lambda: _problems(server), limit.withdrawn)


def written() -> list[Change]:
    """The settings that the flag wrote, as far as they are there. Their values do not matter for taking them out."""
    found: list[Keys] = []
    if _value(_SIGNAL):
        found.append(_SIGNAL)
    if _has_our_server():
        found.append(_NOTES_SERVER)
    if _has_our_feature():
        found.append(_FEATURE)
    if found and _has_our_limit():
        found.append(_LIMIT)
    return [Setting(config_file(), keys, None) for keys in found]


def _notes_server(launcher: Launcher, env: dict[str, str]) -> dict[str, Any]:
    command, *args = launcher.module(_MODULE)
    server: dict[str, Any] = {
        "command": command,
        "args": args,
        # Otherwise Codex would carry on without it, into windows that hold no task.
        "required": True,
        "omit_tools_from": ["deferred", "direct", "code_mode"],
        "startup_timeout_sec": _STARTUP_SECONDS,
        "tool_timeout_sec": _CALL_SECONDS,
    }
    if env:
        server["env"] = env
    return server


def _limit_plan() -> Plan:
    """Codex decides when a window ends, so Pageout's trigger goes into its settings."""
    [name] = _LIMIT
    if _value(_LIMIT) is not None and not _has_our_limit():
        return Plan([], [f"A window ends at your own {name}, not at Pageout's trigger_tokens."])
    window = sizing.window_of(_value(_WINDOW))
    settings = load_settings().in_window(window)
    tokens = (settings.trigger_tokens + sizing.FIXED_TOKENS) // _LIMIT_STEP * _LIMIT_STEP + _LIMIT_MARK
    limit = Setting(config_file(), _LIMIT, tokens)
    if not settings.auto_compact:
        return Plan([], ["auto_compact is off, so a window ends only when it is full."], withdrawn=[limit])
    how_to_change = "Install again after `pageout config trigger_tokens N` or `pageout config auto_compact false`."
    notes = [f"A window ends when a request reaches {tokens:,} tokens ({name}). {how_to_change}"]
    if window is None and isinstance(settings.choice("trigger_tokens").value, str):
        notes.append("trigger_tokens is a share, which applies here only if you set Codex's model_context_window.")
    return Plan([limit], notes)


def _refuse_to_overwrite() -> None:
    for keys, is_ours in ((_NOTES_SERVER, _has_our_server()), (_FEATURE, _has_our_feature())):
        if _value(keys) is not None and not is_ours:
            raise BadInput(
                f"--replace-history needs `{'.'.join(keys)}`, which you have set yourself in {config_file()}. "
                "Nothing was changed. Remove or rename it and try again."
            )


def _has_our_server() -> bool:
    return _MODULE in str(_value(_NOTES_SERVER))


def _has_our_feature() -> bool:
    """With Pageout's server there, it counts even if it was edited: left on alone, it would empty every window."""
    feature = _value(_FEATURE)
    return feature is not None and (_has_our_server() or "Pageout manages" in str(feature))


def _has_our_limit() -> bool:
    limit = _value(_LIMIT)
    return isinstance(limit, int) and limit % _LIMIT_STEP == _LIMIT_MARK


def _value(keys: Keys, path: Path | None = None) -> Any:
    path = path or config_file()
    with refusing(path):
        return SettingsFile(path, read_text(path)).get(keys)


def _problems(server: Setting) -> list[str]:
    problems = _switched_off_in(config_file())
    project_config = Path.cwd() / ".codex" / "config.toml"
    if project_config != config_file():
        problems += _switched_off_in(project_config)
    registration = registered_at(server)
    if registration:
        problems += rehearsal.problems(registration)
    return problems


def _switched_off_in(path: Path) -> list[str]:
    server = _value(_NOTES_SERVER, path)
    if not isinstance(server, dict):
        return []
    is_allowed = "thread_hint" in server.get("enabled_tools", ["thread_hint"])
    is_denied = "thread_hint" in server.get("disabled_tools", [])
    if server.get("enabled") is False or is_denied or not is_allowed:
        return [f"The `notes` server or its tool is switched off in {path}, so new windows are empty. Switch it on."]
    return []
