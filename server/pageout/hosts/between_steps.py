"""When and how far to compact, in a host whose shim can replace the history between two steps.

The shim knows the size of each request. It asks `check` only once that size reaches the `checkAt` of the last reply,
or after the agent's `compact`, so most steps start no process.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageout.compaction.pause import Pause, is_free_to_compact
from pageout.compaction.sizes import LEAST_FREED, NOW, half_of
from pageout.conversation.entry import Message
from pageout.hosts import requests
from pageout.hosts.sizing import CHECK_EVERY_TOKENS, MOST_FIXED_TOKENS, settings_in_host

if TYPE_CHECKING:
    from pageout.operations.compact import Compaction
    from pageout.session import Session

_FIXED_TOKENS = "fixed tokens"


def leave_request(session: "Session", options: Mapping[str, Any]) -> str:
    """Leave the agent's own `compact` for the shim, and tell the agent what happens next."""
    requests.leave(session, options)
    return (
        "The conversation is archived. A checkpoint replaces the older history before your next step. "
        "There is no need to call compact again."
    )


def check(session: "Session", payload: Mapping[str, Any], pause: Pause | None) -> dict[str, Any]:
    """In the payload, `reported` is the provider's count of the last request, and `tokens` the size of the next."""
    fixed = _fixed_tokens(session, payload)
    session.settings = settings_in_host(session.settings, payload, fixed)
    return what_is_due(session, payload["tokens"], fixed, pause)


def what_is_due(session: "Session", tokens: int, fixed: int, pause: Pause | None) -> dict[str, Any]:
    """Whether to compact before a request of `tokens`, and at what size of request the shim should ask again."""
    settings = session.settings
    later = tokens + CHECK_EVERY_TOKENS
    if requests.is_waiting(session):
        return {"due": "request", "checkAt": later}
    if not settings.auto_compact:
        return {"checkAt": later}
    limit = settings.trigger_tokens + fixed
    if tokens >= limit:
        return {"due": "trigger", "checkAt": later}
    if is_free_to_compact(pause, tokens - fixed, settings.budget_tokens, settings):
        return {"due": "trigger", "isFree": True, "checkAt": min(limit, later)}
    return {"checkAt": min(limit, later)}


def compact(session: "Session", messages: list[Message], payload: Mapping[str, Any], format: str) -> "Compaction":
    """Compact for the reason in the payload's `due`. Without one, the user asked or the host's window is full."""
    fixed = _fixed_tokens(session, payload)
    session.settings = settings_in_host(session.settings, payload, fixed)
    options = {"budget_tokens": session.settings.budget_tokens, "focus": payload.get("focus")}
    if payload.get("due") == "trigger":
        options["least_freed"] = LEAST_FREED
    elif payload.get("due") == "request":
        options |= requests.take(session) or {}
    elif payload["tokens"] > fixed:
        # The model's window may be little larger than the budget.
        options["budget_tokens"] = max(1, min(session.settings.budget_tokens, half_of(payload["tokens"])))
    reported = max(0, payload["reported"] - fixed)
    return session.compact(
        messages, trigger_tokens=NOW, reported_tokens=reported, keep_view=False, format=format, **options
    )


def reply_for(session: "Session", result: "Compaction", payload: Mapping[str, Any]) -> dict[str, Any]:
    """What to tell the user, and when to ask again: after a try that freed nothing, not at every step."""
    line = f"Pageout: {result.line}"
    if result.status == "compacted":
        return {"line": line, "checkAt": 0}
    reply: dict[str, Any] = {"checkAt": payload["tokens"] + int(session.settings.trigger_tokens * LEAST_FREED)}
    if payload.get("due") != "trigger":
        reply["line"] = line
    return reply


def _fixed_tokens(session: "Session", payload: Mapping[str, Any]) -> int:
    """What the system prompt and the tools cost: at most the smallest request that the provider has counted."""
    known: int | None = session.recall(_FIXED_TOKENS)
    if not payload["reported"]:
        return known or 0
    fixed: int = min(payload["reported"], known or MOST_FIXED_TOKENS)
    if fixed != known:
        session.remember(_FIXED_TOKENS, fixed)
    return fixed
