"""The size of a history by the provider's own count, without loading a tokenizer before every request."""

from collections.abc import Iterable, Sequence

from pageout.conversation.entry import Message, strings
from pageout.hosts.sizing import CLAUDE_FACTOR, OTHER_FACTOR, estimate


def factor_for(messages: Sequence[Message]) -> float:
    """The model's own token count for one of Pageout's."""
    match next((message["info"] for message in reversed(messages) if message["info"]["role"] == "user"), None):
        case {"model": {"modelID": str(model)}} if "claude" in model:
            return CLAUDE_FACTOR
    return OTHER_FACTOR


def message_tokens(messages: Sequence[Message], measured_from: int, factor: float) -> int:
    """Usage counts from `measured_from` on: earlier replies answered a history that has since been replaced."""
    replies = [at for at in range(measured_from, len(messages)) if reported(messages[at])]
    whole = _estimate(messages)
    if not replies:
        return round(whole * factor)
    first, last = replies[0], replies[-1]
    # The difference leaves out the system prompt and the tools.
    measured = reported(messages[last]) - reported(messages[first])
    # A fork inherits the usage of its parent's compacted requests, so the estimate stays as a floor.
    return max(whole, measured + round(_estimate([*messages[:first], *messages[last:]]) * factor))


def reported(message: Message) -> int:
    """The size of the request that this message answered, or 0."""
    usage = message["info"].get("tokens") or {}
    return int((usage.get("input") or 0) + sum(tokens or 0 for tokens in usage.get("cache", {}).values()))


def _estimate(messages: Iterable[Message]) -> int:
    return estimate(text for message in messages for part in message["parts"] for text in _texts(part))


def _texts(part: Message) -> Iterable[str]:
    match part:
        case {"type": "text", "text": str(text)}:
            return [text]
        case {"type": "tool", "state": {"time": {"compacted": _}, "input": arguments}}:
            return strings(arguments)
        case {"type": "tool", "state": dict(state)}:
            return strings([state.get(field) for field in ("input", "output", "error")])
    return []
