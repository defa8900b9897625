"""Sizes in a model's own tokens, for hooks that cannot afford to load a tokenizer."""

from collections.abc import Iterable

# A model's own token count for one of Pageout's, as benchmarks/calibration.py measures it.
CLAUDE_FACTOR = 1.32
OTHER_FACTOR = 1.08

LEAST_FREED = 1 / 3
"""Pageout does not compact by itself to free a smaller share than this."""

CHECK_EVERY_TOKENS = 20_000
"""How often a shim asks again, so that a changed setting reaches a running session."""

_BYTES_PER_TOKEN = 4


def is_worth_compacting(size: int, budget: int) -> bool:
    return size - budget >= size * LEAST_FREED


def estimate(texts: Iterable[str]) -> int:
    """Roughly Pageout's own count."""
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN
