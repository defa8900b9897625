"""The size of a history by the provider's own count, without loading a tokenizer before every request."""

from collections.abc import Iterable, Iterator, Sequence

from pageout.conversation.entry import Message, strings
from pageout.hosts.sizing import CLAUDE_FACTOR, MOST_FIXED_TOKENS, OTHER_FACTOR, estimate


def factor_for(messages: Sequence[Message]) -> float:
    """The token count, for one of Pageout's, of the model that the newest prompt went to."""
    for message in reversed(messages):
        match message["info"]:
            case {"role": "user", "model": {"modelID": str(model)}} if "claude" in model:
                return CLAUDE_FACTOR
            case {"role": "user"}:
                break
    return OTHER_FACTOR


def fixed_tokens(messages: Sequence[Message], measured_from: int) -> int:
    """What the system prompt and the tools cost, by the first request since the last compaction. 0 before it."""
    for index in range(measured_from, len(messages)):
        if reported(messages[index]):
            fixed = reported(messages[index]) - round(_estimate(messages[:index]) * factor_for(messages))
            return min(max(fixed, 0), MOST_FIXED_TOKENS)
    return 0


def message_tokens(messages: Sequence[Message], measured_from: int, factor: float) -> int:
    """The size of the messages. Usage before `measured_from` is of a history that has since been replaced."""
    replies = [index for index in range(measured_from, len(messages)) if reported(messages[index])]
    estimated = _estimate(messages)
    if not replies:
        return round(estimated * factor)
    first, last = replies[0], replies[-1]
    # The difference leaves out the system prompt and the tools.
    measured = reported(messages[last]) - reported(messages[first])
    unmeasured = round(_estimate([*messages[:first], *messages[last:]]) * factor)
    # A fork inherits the usage of its parent's compacted requests, so the size is never less than the estimate.
    return max(estimated, measured + unmeasured)


def reported(message: Message) -> int:
    """The size of the request that this message answered, or 0."""
    usage = message["info"].get("tokens") or {}
    total = usage.get("input") or 0
    for cached in usage.get("cache", {}).values():
        total += cached or 0
    return int(total)


def _estimate(messages: Iterable[Message]) -> int:
    return estimate(_texts(messages))


def _texts(messages: Iterable[Message]) -> Iterator[str]:
    """The texts that OpenCode sends to the model."""
    for message in messages:
        for part in message["parts"]:
            match part:
                case {"type": "text", "text": str(text)}:
                    yield text
                case {"type": "tool", "state": {"time": {"compacted": _}, "input": arguments}}:
                    yield from strings(arguments)
                case {"type": "tool", "state": dict(state)}:
                    yield from strings([state.get("input"), state.get("output"), state.get("error")])
