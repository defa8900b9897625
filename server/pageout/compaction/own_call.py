"""The agent's own `compact`: how it is recognised, and what it may ask for. Hooks import this, so it stays light."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pageout.compaction.sizes import NOW, Sizes, half_of
from pageout.conversation.entry import Entry
from pageout.errors import BadInput
from pageout.heuristics.actions import own_tool

if TYPE_CHECKING:
    from pageout.compaction.options import Options

_COUNTS = ("budget_tokens", "keep_steps")
AGENTS_OPTIONS = (*_COUNTS, "mode", "keep", "focus", "notes")
"""What the agent may choose. The rest belongs to its loop or its host."""
_MOST_DIGITS = 11


def is_own_compaction(tool: str, arguments: Mapping[str, Any]) -> bool:
    """Whether a call is an agent's request to compact its own conversation, and not code that passes a history."""
    return own_tool(tool) == "compact" and not arguments.get("messages")


def answered_own_call(entries: Sequence[Entry]) -> Mapping[str, Any] | None:
    """The arguments of the agent's call to `compact`, if the history ends with the step in which it was answered."""
    answered: set[str] = set()
    is_in_models_turn = False
    for entry in reversed(entries):
        is_before_the_step = is_in_models_turn and not entry.by_model
        is_unanswered_step = entry.by_model and not answered
        if entry.kind == "user" or is_before_the_step or is_unanswered_step:
            return None
        is_in_models_turn |= entry.by_model
        if entry.kind == "result" and not entry.failed and not entry.text.startswith("Error"):
            answered.add(entry.call_id)
        elif entry.kind == "call" and entry.call_id in answered and own_tool(entry.tool) == "compact":
            return entry.arguments_object
    return None


def allowed_budget(asked: int, most: int, least: int = 1) -> int:
    """The agent may ask for less than its loop or its host allows, but not for more."""
    return min(max(asked, least), most)


def options_for_own_call(
    loops: "Options", asked: Mapping[str, Any], session: str, least_budget: int, defaults: Sizes
) -> "Options":
    """Compact now, as the agent asks."""
    allowed = loops.budget_tokens
    if not allowed and loops.trigger_tokens:
        allowed = half_of(loops.trigger_tokens)
    options = loops.changed(trigger_tokens=NOW, budget_tokens=allowed, least_freed=0.0)
    for name in AGENTS_OPTIONS:
        if asked.get(name) is not None:
            options = _with_choice(options, name, asked[name], session)
    if options.budget_tokens is None or options.budget_tokens == allowed:
        return options
    if allowed is None:
        allowed = defaults.budget
    return options.changed(budget_tokens=allowed_budget(options.budget_tokens, allowed, least_budget))


def _with_choice(options: "Options", name: str, value: Any, session: str) -> "Options":
    """A model's mistake must not stop its loop, so a wrong value is passed over."""
    if name in _COUNTS and str(value).isdecimal() and len(str(value)) <= _MOST_DIGITS:
        value = int(value)
    with suppress(BadInput):
        chosen = options.changed(**{name: value})
        chosen.kept_numbers(session)
        return chosen
    return options
