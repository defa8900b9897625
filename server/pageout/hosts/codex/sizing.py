"""The sizes for a model's window in Codex."""

from pageout.compaction.sizes import ContextWindow
from pageout.logs.json_lines import last_objects
from pageout.logs.log import Log
from pageout.settings import Settings, load_settings

FIXED_TOKENS = 12_000
"""Codex's limit counts its instructions and tools too, and Pageout's trigger does not."""
# Codex ends a window here at the latest, whatever limit is set.
_LIMIT_SHARE = 0.9


def window_of(tokens: object) -> ContextWindow | None:
    """From a `model_context_window` in Codex's settings or its log."""
    if not isinstance(tokens, int) or tokens <= 0:
        return None
    return ContextWindow(tokens, int(tokens * _LIMIT_SHARE), FIXED_TOKENS)


def settings_for(log: Log) -> Settings:
    """Those in force for a thread's project and model."""
    settings = load_settings(project=log.project)
    for line in last_objects(log.path, holding=b'"model_context_window"'):
        match line:
            case {"type": "event_msg", "payload": {"model_context_window": tokens}}:
                return settings.in_window(window_of(tokens))
    return settings
