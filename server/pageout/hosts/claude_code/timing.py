"""When to compact: at the agent's request, at the trigger by the host's own count, or once the cache has expired."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.conversation.entry import Message, strings
from pageout.hosts import between_steps, requests
from pageout.hosts.claude_code import prompt_cache
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES
from pageout.hosts.log_session import session_of
from pageout.hosts.sizing import CHECK_EVERY_TOKENS, CLAUDE_FACTOR, estimate, settings_in_host
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor
from pageout.wires.media import is_opaque

if TYPE_CHECKING:
    from pageout.session import Session

_MOD_SEEN = "mod seen at"
_MOD_SEEN_SECONDS = 600
_PLANNING_OPTIONS = ("budget_tokens", "keep_steps", "mode", "keep", "focus")
_USAGE = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def mark_mod_running(log: ClaudeCodeLog) -> dict[str, Any]:
    """Remember that the mod is on. It calls this ahead of the agent's `compact`, whose reply depends on that."""
    session_of(log).remember(_MOD_SEEN, time.time())
    return {"noted": True}


def request(session: "Session", options: Mapping[str, Any]) -> str:
    """Leave the agent's own `compact` for the mod, and tell the agent what happens next."""
    mod_seen_at = session.recall(_MOD_SEEN) or 0
    if time.time() - mod_seen_at > _MOD_SEEN_SECONDS:
        if requests.is_waiting(session):
            return "A compaction of this conversation is waiting already. There is no need to call compact again."
        return (
            "No context was freed, because Pageout's mod is not running in this Claude Code. The conversation is "
            "archived. After /compact or Claude Code's own compaction, checkpoint_read and transcript_search reach it."
        )
    # The mark is for one call: a later one may come from a window that has no mod.
    session.remember(_MOD_SEEN, 0)
    preview = session.prune_preview(**{name: options.get(name) for name in _PLANNING_OPTIONS})
    # With no size, the host has yet to write its log.
    if preview.status == "unchanged" and preview.tokens_before:
        return f"No context was freed: {preview.reason}. The history has only {preview.tokens_before:,} tokens."
    requests.leave(session, options)
    return (
        "The conversation is archived. The older history is compacted before your next step, or at the "
        "latest when this turn ends. There is no need to call compact again."
    )


def check(log: ClaudeCodeLog, payload: Mapping[str, Any]) -> dict[str, Any]:
    """Whether a compaction is due, and else at what size of request the mod should ask again."""
    tokens = request_tokens(payload)
    if not log.path.exists():
        return {"checkAt": tokens + CHECK_EVERY_TOKENS}
    session, fixed = session_of(log), fixed_tokens(log.path)
    session.settings = settings_in_host(session.settings, payload, fixed)
    pause = None
    if payload.get("mayEndPause"):
        pause = prompt_cache.pause_at_end_of(log.path)
    return between_steps.what_is_due(session, tokens, fixed, pause)


def request_tokens(payload: Mapping[str, Any]) -> int:
    """What the API reported for the last reply, and an estimate of the text that has come since."""
    return int(payload.get("tokens") or 0) + _estimate(payload.get("unsent") or "")


def fixed_tokens(log: Path) -> int:
    """What a request costs without messages: the system prompt, the tools, CLAUDE.md. The first reply tells."""
    message_tokens = 0
    for row in read_objects(log, Cursor()):
        message = row.get("message")
        if row.get("type") not in MESSAGE_TYPES or not isinstance(message, dict):
            continue
        reported = reported_tokens(message)
        if reported:
            return max(0, reported - message_tokens)
        message_tokens += _estimate(message.get("content"))
    return 0


def reported_tokens(message: Message) -> int:
    """The size of the request that this message answered, or 0."""
    usage = message.get("usage") or {}
    return int(sum(usage.get(name) or 0 for name in _USAGE))


def _estimate(content: Any) -> int:
    texts = [text for text in strings(content) if not is_opaque(text)]
    return round(estimate(texts) * CLAUDE_FACTOR)
