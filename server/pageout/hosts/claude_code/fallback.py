"""Where the host writes its own summary: archive before it, and put the checkpoint back after it."""

from typing import TYPE_CHECKING, Any

from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.log_session import session_of

if TYPE_CHECKING:
    from pageout.session import Session

# Past 10,000 UTF-16 units, the host shows the model only a preview of a hook's text.
_HOOK_UNITS = 9_900
_MOST_UNITS_PER_CHAR = 2
_BYTES_PER_UNIT = 2
_SUMMARISING = "host is summarising"


def before_summary(log: ClaudeCodeLog) -> dict[str, Any]:
    """Archive the conversation, and remember that the host is the one to compact it."""
    if log.path.exists():
        session = session_of(log)
        session.catch_up(log)
        session.remember(_SUMMARISING, True)
    return {}


def cancel_summary(session: "Session") -> None:
    """The mod has compacted in the host's place, after it let the host run `before_summary`."""
    session.remember(_SUMMARISING, False)


def after_summary(log: ClaudeCodeLog) -> dict[str, Any]:
    """Add the checkpoint to the host's own summary."""
    if not log.path.exists():
        return {}
    session = session_of(log)
    # The host calls this after the mod's compactions too.
    if not session.recall(_SUMMARISING):
        return {}
    session.remember(_SUMMARISING, False)
    session.catch_up(log)
    checkpoint = session.handoff(_HOOK_UNITS)
    units = len(checkpoint.encode("utf-16-le", "surrogatepass")) // _BYTES_PER_UNIT
    if units > _HOOK_UNITS:
        likely_to_fit = _HOOK_UNITS - _MOST_UNITS_PER_CHAR * (units - _HOOK_UNITS)
        sure_to_fit = _HOOK_UNITS // _MOST_UNITS_PER_CHAR
        checkpoint = session.handoff(max(likely_to_fit, sure_to_fit))
    return {
        "systemMessage": "Pageout archived the conversation and added its checkpoint to Claude Code's summary.",
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": checkpoint},
    }
