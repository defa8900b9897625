"""Replace Gemini CLI's history with a checkpoint.

1. `BeforeModel` denies the model call, which ends the turn.
2. `AfterAgent` clears the history. Its `reason`, the checkpoint, becomes the next prompt, so neither comes alone.
3. `BeforeAgent` adds the checkpoint to the user's next prompt, if another hook stopped the agent in between.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pageout.error_log import log_error
from pageout.hosts import new_window, requests
from pageout.hosts.gemini import finding
from pageout.hosts.gemini.log import continuation
from pageout.hosts.gemini.timing import Window
from pageout.hosts.log_session import session_of
from pageout.hosts.readers import logs_in
from pageout.logs.log import Log
from pageout.session import Session

_LAST_STOP = "stopped for compaction"
_OWED = "cleared log"
# After a compaction that did not come about.
_RETRY_AFTER_TOKENS = 20_000
_FINISHED = ("success", "error", "cancelled")
_CARRY_ON = "Your context was compacted. Carry on from where this record ends."


def request(session: Session, options: Mapping[str, Any]) -> str:
    """Leave the agent's own `compact` for the next hook, and tell the agent what happens next."""
    if not _is_calling_compact(session.name):
        return (
            "No context was freed: Pageout replaces only the main agent's own history, and not a subagent's or that "
            "of a session that it names. Everything is archived. Carry on."
        )
    requests.leave(session, options)
    return "The conversation is archived. A checkpoint replaces the history before your next step."


def stop_model_call(window: Window, is_past_trigger: bool) -> dict[str, Any]:
    """End the turn for a compaction. Not twice in one place, or a missing `AfterAgent` would stop every prompt."""
    session = session_of(_log_at(window.path))
    last = session.recall(_LAST_STOP) or {}
    if last.get("reply") == window.newest_reply["id"]:
        return {}
    has_just_failed = last.get("log") == window.path.name and 0 <= window.tokens - last["tokens"] < _RETRY_AFTER_TOKENS
    is_requested = bool(window.compact_calls()) and requests.is_waiting(session)
    is_due = is_past_trigger and not has_just_failed
    if not is_requested and not is_due:
        return {}
    stop = {"log": window.path.name, "reply": window.newest_reply["id"], "tokens": window.tokens, "is_open": True}
    session.remember(_LAST_STOP, stop)
    return {"decision": "deny", "reason": "Pageout is compacting."}


def clear_history(window: Window) -> dict[str, Any]:
    """If Pageout ended the turn, go on from a checkpoint, or with the history as it is if none can be built."""
    if not window.newest_reply:
        return {}
    log = _log_at(window.path)
    session = session_of(log)
    stop = session.recall(_LAST_STOP) or {}
    if not stop.get("is_open") or stop["reply"] != window.newest_reply["id"]:
        return {}
    try:
        session.remember(_LAST_STOP, {**stop, "is_open": False})
        prompt = _first_prompt(log, new_window.opening(log, window.settings()))
        session.remember(_OWED, window.path.name)
    except Exception as error:
        log_error(error, "hook", "AfterAgent", log.host)
        told = "Pageout failed, so the history stays as it is. Run `pageout doctor`."
        return {"decision": "deny", "reason": continuation.NOT_COMPACTED, "systemMessage": told}
    # Without `systemMessage`, the user would be shown the whole reason.
    return {
        "decision": "deny",
        "reason": prompt,
        "systemMessage": "Pageout replaced the history with a checkpoint.",
        "hookSpecificOutput": {"hookEventName": "AfterAgent", "clearContext": True},
    }


def restore_checkpoint(window: Window, prompt: str) -> dict[str, Any]:
    """Before a window's first prompt: add the checkpoint, if the history was cleared and this prompt lacks it."""
    session = session_of(_log_at(window.path))
    cleared = session.recall(_OWED)
    if not cleared:
        return {}
    session.remember(_OWED, None)
    if continuation.key_in(prompt) or cleared == window.path.name:
        return {}
    log = _log_at(window.path.with_name(cleared))
    try:
        text = new_window.opening(log, Window(log.path).settings())
    except Exception as error:
        log_error(error, "hook", "BeforeAgent", log.host)
        text = new_window.opening_after_failure(log)
    added = f"{text}\n{continuation.line_for(log)}"
    return {"hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": added}}


def _first_prompt(log: Log, opening: str) -> str:
    return f"{opening}\n{_CARRY_ON}\n{continuation.line_for(log)}"


def _is_calling_compact(session: str) -> bool:
    """Whether the session is a main agent's that waits for the reply to `compact`. A subagent's log lies deeper."""
    for path in finding.possible_files_of(session)[:1]:
        is_waiting = any(call.get("status") not in _FINISHED for call in Window(path).compact_calls())
        return is_waiting and path.parent.name == "chats"
    return False


def _log_at(path: Path) -> Log:
    return logs_in(path)[0]
