"""When to compact: at the agent's request, or when the messages reach the trigger by the host's own count."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.conversation.entry import strings
from pageout.hosts import requests
from pageout.hosts.claude_code.finding import session_of
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES
from pageout.hosts.sizing import CLAUDE_FACTOR, estimate
from pageout.logs.json_lines import records
from pageout.logs.log import Cursor
from pageout.settings import load_settings
from pageout.wires.media import is_opaque

if TYPE_CHECKING:
    from pageout.session import Session

_MOD_SEEN = "mod seen at"
_MOD_SEEN_SECONDS = 600
_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# So that a changed setting reaches a running session.
_CHECK_EVERY_TOKENS = 20_000


def note_the_mod(log: ClaudeCodeLog) -> dict[str, Any]:
    """The mod calls this ahead of the agent's `compact`, whose reply depends on whether the mod is on."""
    session_of(log).remember(_MOD_SEEN, time.time())
    return {"noted": True}


def request(session: "Session", options: Mapping[str, Any]) -> str:
    if time.time() - (session.recall(_MOD_SEEN) or 0) > _MOD_SEEN_SECONDS:
        return (
            "No context was freed, because Pageout's mod is not running in this Claude Code. The conversation is "
            "archived. After /compact or Claude Code's own compaction, checkpoint_read and transcript_search reach it."
        )
    requests.leave(session, options)
    return (
        "The conversation is archived. A checkpoint replaces the older history before your next step, or at the "
        "latest when this turn ends. There is no need to call compact again."
    )


def check(log: ClaudeCodeLog, payload: Mapping[str, Any]) -> dict[str, Any]:
    """Whether a compaction is due, and else at what size of request the mod should ask again."""
    settings, tokens = load_settings(), request_tokens(payload)
    later = tokens + _CHECK_EVERY_TOKENS
    if log.path.exists() and requests.is_waiting(session_of(log)):
        return {"due": "request", "checkAt": later}
    if not settings.auto_compact:
        return {"checkAt": later}
    limit = settings.trigger_tokens
    if tokens >= limit:
        if not log.path.exists():
            return {"checkAt": later}
        limit += fixed_tokens(log.path)
    return {"due": "trigger", "checkAt": later} if tokens >= limit else {"checkAt": min(limit, later)}


def request_tokens(payload: Mapping[str, Any]) -> int:
    """What the API reported for the last reply, and an estimate of the text that has come since."""
    return int(payload.get("tokens") or 0) + _estimate(payload.get("unsent") or "")


def fixed_tokens(log: Path) -> int:
    """What a request costs without messages: the system prompt, the tools, CLAUDE.md. The first reply tells."""
    messages = 0
    for record in records(log, Cursor()):
        message = record.value.get("message")
        if record.value.get("type") in MESSAGE_TYPES and isinstance(message, dict):
            if reported := sum((message.get("usage") or {}).get(name) or 0 for name in _USAGE):
                return max(0, int(reported) - messages)
            messages += _estimate(message.get("content"))
    return 0


def _estimate(content: Any) -> int:
    return round(estimate(text for text in strings(content) if not is_opaque(text)) * CLAUDE_FACTOR)
