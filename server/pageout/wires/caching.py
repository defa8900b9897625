"""How long a provider keeps a prompt in its cache, as far as a request or its usage shows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

FIVE_MINUTES = 300
ONE_HOUR = 3_600

_BY_TTL = {"5m": FIVE_MINUTES, "1h": ONE_HOUR}
_BY_USAGE_FIELD = {"ephemeral_5m_input_tokens": FIVE_MINUTES, "ephemeral_1h_input_tokens": ONE_HOUR}
_MARKS = ("cache_control", "cacheControl", "cachePoint")
# Where a mark can stand. One in a call's arguments or in a tool's schema is only data.
_HOLDERS = ("content", "providerOptions", "anthropic", "bedrock", "openrouter", "tools")
_MOST_DEPTH = 8


def longest(lifetimes: Iterable[float | None]) -> float | None:
    """If any part of a request lasts that long, to rewrite it is not free."""
    return max(filter(None, lifetimes), default=None)


def lifetime_of_ttl(ttl: Any) -> float:
    """A mark that names no ttl lasts five minutes. One with a ttl that is not known here is never taken as expired."""
    if ttl is None:
        return FIVE_MINUTES
    return _BY_TTL.get(str(ttl), float("inf"))


def lifetime_in_request(parts: Any) -> float | None:
    """By the cache marks in messages, a system prompt or tools. None if there is no mark."""
    return longest(lifetime_of_ttl(_field(mark, "ttl")) for mark in _marks_in(parts, _MOST_DEPTH))


def lifetime_in_usage(usage: Any) -> float | None:
    """By what Anthropic says it wrote to the cache. None if it wrote nothing, and for other providers."""
    return lifetime_of_writes(_field(usage, "cache_creation"))


def lifetime_of_writes(written: Any) -> float | None:
    """`written` has Anthropic's count of tokens for each lifetime."""
    return longest(lifetime for field, lifetime in _BY_USAGE_FIELD.items() if _field(written, field))


def _marks_in(part: Any, depth: int) -> Iterator[Any]:
    if not depth:
        return
    if isinstance(part, list | tuple):
        for item in part:
            yield from _marks_in(item, depth - 1)
    elif isinstance(part, dict):
        yield from filter(None, map(part.get, _MARKS))
        for key in _HOLDERS:
            if key in part:
                yield from _marks_in(part[key], depth - 1)


def _field(holder: Any, name: str) -> Any:
    if isinstance(holder, Mapping):
        return holder.get(name)
    return getattr(holder, name, None)
