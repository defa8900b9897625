"""Sizes in a model's own tokens, for hooks that cannot afford to load a tokenizer."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pageout.compaction.sizes import ContextWindow
from pageout.settings import Settings

# A model's own token count for one of Pageout's, as benchmarks/calibration.py measures it.
CLAUDE_FACTOR = 1.32
OTHER_FACTOR = 1.08

MOST_FIXED_TOKENS = 30_000
"""For the system prompt and the tools, where they are measured by a request that may hold a long history."""

CHECK_EVERY_TOKENS = 20_000
"""How often a shim asks again, so that a changed setting reaches a running session."""

_BYTES_PER_TOKEN = 4


def settings_in_host(settings: Settings, told: Mapping[str, Any], fixed: int) -> Settings:
    """The settings in force, by what a host has told of its model's `window`, its own `limit`, and its switches."""
    window = None
    if told.get("window"):
        window = ContextWindow(told["window"], told.get("limit"), fixed)
    return replace(
        settings.in_window(window),
        auto_compact=settings.auto_compact and told.get("is_automatic") is not False,
        compact_after_pause=settings.compact_after_pause and told.get("compacts_after_pause") is not False,
    )


def estimate(texts: Iterable[str]) -> int:
    """Roughly Pageout's own count."""
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN
