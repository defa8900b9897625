"""Whether one history is due, and the size that its messages are to have."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pageout.compaction.options import Options
from pageout.compaction.own_call import answered_own_call, options_for_own_call
from pageout.compaction.sizes import NOW, Sizes, half_of, sizes_from
from pageout.conversation import tokens
from pageout.conversation.entry import Entry

if TYPE_CHECKING:
    from pageout.settings import Settings

# A checkpoint's own wording, a few lines of progress and the newest step.
_LEAST_USEFUL = 600
_ROOM_FOR_A_REQUEST = 1.5


def with_own_call(options: Options, entries: Sequence[Entry], session: str, defaults: Sizes) -> Options:
    """A history that ends with the agent's answered call to `compact` is compacted now, as that call asks."""
    asked = answered_own_call(entries)
    if asked is None:
        return options
    return options_for_own_call(options, asked, session, fixed_size(options, entries) + _LEAST_USEFUL, defaults)


def is_switched_off(options: Options, settings: "Settings") -> bool:
    """Whether only the settings' trigger could make this call compact, and the user has turned that off."""
    names_a_size = options.trigger_tokens is not None or options.budget_tokens is not None
    return not settings.auto_compact and not names_a_size and options.mode == "auto"


def is_due(options: Options, tally: tokens.Tally, defaults: Sizes) -> bool:
    always_prunes = options.mode == "prune" and options.trigger_tokens is None
    if options.trigger_tokens == NOW or always_prunes:
        return True
    trigger = sizes_from(options.trigger_tokens, options.budget_tokens, defaults).trigger
    return tally.exceeds(trigger - options.reserve_tokens)


def hard_budget(options: Options, defaults: Sizes) -> int:
    """The most that the messages themselves may take."""
    return sizes_from(options.trigger_tokens, options.budget_tokens, defaults).budget - options.reserve_tokens


def aim(options: Options, entries: Sequence[Entry], tally: tokens.Tally, defaults: Sizes) -> int:
    """The budget, or half the present size when asked to compact now with no budget that forces a cut."""
    budget = hard_budget(options, defaults)
    if options.trigger_tokens != NOW:
        return budget
    if options.budget_tokens and tally.exceeds(budget):
        return budget
    least = _untouched_size(entries) + _LEAST_USEFUL + int(_newest_request_size(entries) * _ROOM_FOR_A_REQUEST)
    return min(budget, max(half_of(tally.size), least))


def fixed_size(options: Options, entries: Sequence[Entry]) -> int:
    """What counts towards the budget and cannot be compacted."""
    return options.reserve_tokens + _untouched_size(entries)


def _untouched_size(entries: Sequence[Entry]) -> int:
    return tokens.total(entry for entry in entries if entry.kind in ("system", "sealed"))


def _newest_request_size(entries: Sequence[Entry]) -> int:
    for entry in reversed(entries):
        if entry.kind == "user":
            return tokens.cost(entry)
    return 0
