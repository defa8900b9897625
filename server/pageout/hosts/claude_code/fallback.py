"""Where the host writes its own summary: archive before it, and put the checkpoint back after it."""

from typing import Any

from pageout.hosts.claude_code.finding import session_of
from pageout.hosts.claude_code.log import ClaudeCodeLog

# Past 10,000 UTF-16 units, the host shows the model only a preview of a hook's text.
_HOOK_UNITS = 9_900
_SUMMARISING = "host is summarising"


def before_summary(log: ClaudeCodeLog) -> dict[str, Any]:
    if log.path.exists():
        session = session_of(log)
        session.catch_up(log)
        session.remember(_SUMMARISING, True)
    return {}


def after_summary(log: ClaudeCodeLog) -> dict[str, Any]:
    """The host calls this after the mod's compactions too, but skips `before_summary` for those."""
    if not log.path.exists() or not (session := session_of(log)).recall(_SUMMARISING):
        return {}
    session.remember(_SUMMARISING, False)
    session.catch_up(log)
    checkpoint = session.handoff(_HOOK_UNITS)
    if (excess := len(checkpoint.encode("utf-16-le", "surrogatepass")) // 2 - _HOOK_UNITS) > 0:
        checkpoint = session.handoff(max(_HOOK_UNITS - 2 * excess, _HOOK_UNITS // 2))
    return {
        "systemMessage": "Pageout archived the conversation and added its checkpoint to Claude Code's summary.",
        "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": checkpoint},
    }
