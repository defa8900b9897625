"""When to compact, by the settings and by what the plugin tells of the model and the host."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pageout.compaction.pause import Pause, is_free_to_compact
from pageout.compaction.sizes import ContextWindow, in_tokens, is_share
from pageout.conversation.entry import Message
from pageout.hosts.opencode import sizing, switch
from pageout.hosts.opencode.product import Product
from pageout.hosts.opencode.version2 import Version2
from pageout.hosts.pauses import pause_after
from pageout.hosts.sizing import settings_in_host
from pageout.hosts.switches import value_at
from pageout.logs.days import MILLISECONDS_PER_SECOND
from pageout.settings import Settings

_PERCENT = 100
# What OpenCode 1 keeps free in a window.
_MOST_OUTPUT = 32_000
_MOST_RESERVED = 20_000
# What OpenCode 2 does.
_BUFFER_SHARE = 0.1
_LEAST_BUFFER = 16_000
_SMALLEST_WINDOW_WITH_LEAST_BUFFER = 32_000


def settings_for(
    settings: Settings, product: Product, payload: Mapping[str, Any], sent: Sequence[Message], replaced: int
) -> Settings:
    """The settings in force for a request. Its first `replaced` messages are the last compaction."""
    limits = payload.get("limits") or {}
    told = {"window": limits.get("context")}
    if payload.get("version") == Version2.NUMBER:
        folder = Path(payload.get("cwd") or Path.cwd())
        told["is_automatic"] = not switch.is_off(folder, product)
        told["limit"] = _limit_of_version2(limits, switch.compaction_setting("buffer", folder, product))
    else:
        compaction = payload.get("compaction") or {}
        told["is_automatic"] = compaction.get("auto")
        told["limit"] = _limit_of_version1(limits, compaction)
    return settings_in_host(settings, told, sizing.fixed_tokens(sent, replaced))


def is_due(settings: Settings, payload: Mapping[str, Any], sent: Sequence[Message], replaced: int) -> bool:
    if not settings.auto_compact or replaced >= len(sent):
        return False
    size = sizing.message_tokens(sent, replaced, sizing.factor_for(sent))
    if size >= settings.trigger_tokens:
        return True
    return is_free_to_compact(_pause(payload, sent[replaced:]), size, settings.budget_tokens, settings)


def _pause(payload: Mapping[str, Any], messages: Sequence[Message]) -> Pause | None:
    """OpenCode 1 has the time of each reply, but shows a plugin neither its cache marks nor the provider's usage."""
    if payload.get("version") == Version2.NUMBER:
        return pause_after(payload.get("last_request"))
    for message in reversed(messages):
        created = value_at(message["info"], "time", "created")
        if created and message["info"]["role"] == "assistant":
            return Pause(time.time() - created / MILLISECONDS_PER_SECOND, None)
    return None


def _limit_of_version1(limits: Mapping[str, Any], compaction: Mapping[str, Any]) -> int:
    context = limits.get("context") or 0
    output = min(limits.get("output") or _MOST_OUTPUT, _MOST_OUTPUT)
    limit = context - output
    if limits.get("input"):
        limit = limits["input"] - compaction.get("reserved", min(_MOST_RESERVED, output))
    # Only Kilo has this setting.
    if compaction.get("threshold_percent"):
        limit = min(limit, context * compaction["threshold_percent"] / _PERCENT)
    return int(limit)


def _limit_of_version2(limits: Mapping[str, Any], buffer: Any) -> int:
    window: int = limits.get("input") or limits.get("context") or 0
    if is_share(buffer):
        buffer = in_tokens(buffer, ContextWindow(window))
    if isinstance(buffer, int) and buffer < window:
        return window - buffer
    if window < _SMALLEST_WINDOW_WITH_LEAST_BUFFER:
        return window - int(window * _BUFFER_SHARE)
    return window - max(int(window * _BUFFER_SHARE), _LEAST_BUFFER)
