"""`/pageout`: status, preview and pins, for the user alone and with no model call."""

from collections.abc import Mapping
from typing import Any

from pageout.archive.records import Pin
from pageout.errors import BadInput
from pageout.hosts.claude_code import timing
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.log_session import session_of
from pageout.hosts.sizing import settings_in_host
from pageout.operations.pins import checked_rule, pins_named, place_of
from pageout.session import Session

_USAGE = "Usage: /pageout [status | preview [FOCUS] | pin [--session] RULE | unpin NUMBER]"


def run(log: ClaudeCodeLog, payload: Mapping[str, Any]) -> str:
    """The text to show for what was typed after the command."""
    verb, rest = _first_word(payload.get("args") or "")
    session = session_of(log)
    fixed = 0
    if log.path.exists():
        session.catch_up(log)
        fixed = timing.fixed_tokens(log.path)
    session.settings = settings_in_host(session.settings, payload, fixed)
    try:
        match verb:
            case "" | "status":
                return _status(session, timing.request_tokens(payload) - fixed)
            case "preview":
                return str(session.prune_preview(focus=rest))
            case "pin":
                return _pin(session, rest)
            case "unpin":
                return _unpin(session, rest)
    except BadInput as error:
        return str(error)
    return _USAGE


def _first_word(text: str) -> tuple[str, str]:
    """The first word, and the rest."""
    word, rest, *_ = [*text.strip().split(maxsplit=1), "", ""]
    return word, rest


def _status(session: Session, message_tokens: int) -> str:
    lines = [f"Session {session.name}"]
    if message_tokens > 0:
        lines.append(f"The messages have about {message_tokens:,} tokens.")
    settings = session.settings
    if settings.auto_compact:
        lines.append(f"It compacts by itself at {settings.trigger_tokens:,} tokens, to {settings.budget_tokens:,}.")
    else:
        lines.append("Automatic compaction is off.")
    newest = session.checkpoints(1)
    if newest:
        lines.append(f"Newest checkpoint: {newest[0].id}, at {newest[0].path}")
    else:
        lines.append("There is no checkpoint yet.")
    return "\n".join([*lines, _list_pins(session), _USAGE])


def _pin(session: Session, typed: str) -> str:
    if not typed:
        return _list_pins(session)
    option, rest = _first_word(typed)
    if option == "--session":
        pin = Pin(checked_rule(rest), session=session.name)
    elif session.project:
        pin = Pin(checked_rule(typed), session.project)
    else:
        raise BadInput("This folder is no project. Use /pageout pin --session RULE.")
    session.change_pins(add=[pin])
    return f"Pinned. The model sees it in every checkpoint from the next one on.\n{_list_pins(session)}"


def _unpin(session: Session, name: str) -> str:
    matches = pins_named(name, _pins_of(session))
    if not matches:
        return f"No such rule is pinned here.\n{_list_pins(session)}"
    session.change_pins(remove=matches)
    return f"Unpinned.\n{_list_pins(session)}"


def _pins_of(session: Session) -> list[Pin]:
    return [pin for pin in session.pins() if pin.applies_to(session.project, session.name)]


def _list_pins(session: Session) -> str:
    pins = _pins_of(session)
    if not pins:
        return "No rule is pinned here."
    lines = [f"{number}. {pin.rule} (for {place_of(pin)})" for number, pin in enumerate(pins, 1)]
    return "\n".join(["Pinned rules:", *lines])
