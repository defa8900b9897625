"""The size of a request, from the usage that its provider reported."""

from collections.abc import Mapping
from typing import Any

from pageout.errors import BadInput

# Each provider's count of the input, with the fields of the cached tokens that the count leaves out.
# LiteLLM adds Anthropic's cache fields to a `prompt_tokens` that already holds them, so the order matters.
_INPUT_FIELDS = {
    "prompt_tokens": (),
    "input_tokens": ("cache_read_input_tokens", "cache_creation_input_tokens"),
    "prompt_token_count": (),
    "promptTokenCount": (),
    "inputTokens": ("cacheReadInputTokens", "cacheWriteInputTokens"),
}


def input_tokens(usage: Any) -> int:
    """All the input tokens, cached or not, in a usage object or dictionary. A whole number stands for itself."""
    if type(usage) is int:
        return usage
    for name, cached in _INPUT_FIELDS.items():
        if _has(usage, name):
            return sum(_count(usage, field) for field in (name, *cached))
    raise BadInput(f"usage must be a whole number, or a reply's usage with one of {', '.join(_INPUT_FIELDS)}.")


def _has(usage: Any, name: str) -> bool:
    if isinstance(usage, Mapping):
        return name in usage
    return hasattr(usage, name)


def _count(usage: Any, name: str) -> int:
    count = usage.get(name) if isinstance(usage, Mapping) else getattr(usage, name, None)
    if count is None:
        return 0
    if not isinstance(count, int):
        raise BadInput(f"usage has a `{name}` that is not a whole number.")
    return count
