"""When a history is compacted and how far: all that follows from a trigger and a budget."""

import re
from typing import NamedTuple

from pageout.errors import BadInput

NOW = 0
"""The trigger that compacts whatever the size."""
LEAST_FREED = 1 / 3
"""Pageout does not compact by itself to free a smaller share than this."""

Size = int | str
"""A number of tokens, or a share of the model's context window such as "60%"."""

_COUNT = re.compile(r"(\d{1,9}(?:\.\d{1,3})?)\s*([km])", re.IGNORECASE)
_UNITS = {"k": 1_000, "m": 1_000_000}
_SHARE = re.compile(r"(\d{1,3}(?:\.\d{1,6})?)\s*%")
_WHOLE = 100
# With less, a compacted history answers fewer than 96% of the questions about its past.
_LEAST_FOR_THE_CONVERSATION = 16_000
_LARGEST_DEFAULT_BUDGET = 32_000
# What stays free above the trigger, for the reply and for results that the provider has not counted yet.
_HEADROOM_SHARE = 0.25
_MOST_HEADROOM = 20_000
# The fixed part of a request is an estimate, and a host may reserve nearly all of a small window.
_LEAST_ROOM_SHARE = 0.25
_LEAST_LIMIT = 8_000


class Sizes(NamedTuple):
    trigger: int
    budget: int


class ContextWindow(NamedTuple):
    """A model's context window, in its own tokens."""

    size: int
    limit: int | None = None
    """The size of request at which the host compacts by itself."""
    fixed: int = 0
    """What each request costs beside the messages that the sizes count."""

    @property
    def highest_trigger(self) -> int:
        """The last one that still compacts in time."""
        limit = self.size
        if self.limit is not None:
            limit = min(max(self.limit, _LEAST_LIMIT), self.size)
        room = max(limit - self.fixed, int(limit * _LEAST_ROOM_SHARE), 1)
        return room - min(int(room * _HEADROOM_SHARE), _MOST_HEADROOM)


def parse_count(given: object) -> int | None:
    """96000, "96000", "400k" or "1.5m" as a number. None for anything else."""
    text = str(given).strip()
    short = _COUNT.fullmatch(text)
    if short:
        return round(float(short[1]) * _UNITS[short[2].lower()])
    try:
        count = int(text)
    except ValueError:
        return None
    if count < 0:
        return None
    return count


def parse_size(given: object, name: str) -> Size:
    """A count as a number, and a share in its plain form. Raises `BadInput`."""
    count = parse_count(given)
    if count is not None:
        return count
    share = _SHARE.fullmatch(str(given).strip())
    if share and 0 < float(share[1]) <= _WHOLE:
        return f"{share[1]}%"
    raise BadInput(
        f"{name} must be a whole number such as 96000 or 400k, or a share of the model's window up to 100%, "
        f"not {given!r:.80}."
    )


def is_share(given: object) -> bool:
    return isinstance(given, str) and given.rstrip().endswith("%")


def as_size(share: float) -> Size:
    """0.6 as "60%"."""
    return f"{share * _WHOLE:g}%"


def in_tokens(size: Size | None, window: ContextWindow | None) -> int | None:
    """None for a share of a window that is not known."""
    if not isinstance(size, str):
        return size
    if window is None:
        return None
    return max(int(window.size * _percent(size) / _WHOLE), 1)


def in_words(size: Size) -> str:
    if isinstance(size, str):
        return f"{size} of the model's window"
    return f"{size:,} tokens"


def _percent(share: str) -> float:
    return float(share.removesuffix("%"))


def is_worth_compacting(size: int, budget: int) -> bool:
    return size - budget >= size * LEAST_FREED


def half_of(size: int) -> int:
    """Where a compaction goes from this size when nobody names a budget."""
    return max(size // 2, 1)


def sizes_from(trigger: int | None, budget: int | None, defaults: Sizes) -> Sizes:
    """Fill in whichever size was not given."""
    if trigger is None:
        return Sizes(budget or defaults.trigger, budget or defaults.budget)
    if trigger == NOW:
        return Sizes(NOW, budget or defaults.budget)
    return Sizes(trigger, budget or half_of(trigger))


def sizes_for_settings(
    trigger: Size | None, budget: Size | None, defaults: Sizes, window: ContextWindow | None = None
) -> Sizes:
    """The sizes from those that the user has set. A lower trigger takes the default budget down with it.

    A share of a window that is not known counts as not set.
    """
    if trigger is None:
        trigger = defaults.trigger
    _check_order(trigger, budget)
    trigger_tokens = in_tokens(trigger, window) or defaults.trigger
    budget_tokens = in_tokens(budget, window) or min(defaults.budget, half_of(trigger_tokens))
    return within(Sizes(trigger_tokens, budget_tokens), window)


def default_budget_beside(fixed: int, defaults: Sizes) -> int:
    """The default budget grows where a long system prompt, tools or instructions would crowd out the conversation."""
    grown = min(fixed + _LEAST_FOR_THE_CONVERSATION, _LARGEST_DEFAULT_BUDGET, half_of(defaults.trigger))
    return max(defaults.budget, grown)


def within(sizes: Sizes, window: ContextWindow | None) -> Sizes:
    """The sizes, lowered as far as it takes to compact before the window is full."""
    trigger = sizes.trigger
    if window:
        trigger = min(trigger, window.highest_trigger)
    if trigger < sizes.trigger or trigger < sizes.budget:
        return Sizes(trigger, min(sizes.budget, half_of(trigger)))
    return sizes


def _check_order(trigger: Size, budget: Size | None) -> None:
    """A share and a number can be compared only in a window."""
    is_in_order = NOW not in (trigger, budget)
    if isinstance(trigger, int) and isinstance(budget, int):
        is_in_order = 0 < budget <= trigger
    if isinstance(trigger, str) and isinstance(budget, str):
        is_in_order = _percent(budget) <= _percent(trigger)
    if not is_in_order:
        raise BadInput(
            f"budget_tokens ({in_words(budget or 0)}) must be from 1 up to trigger_tokens ({in_words(trigger)})."
        )


def sizes_for_replay(trigger: int | None, budget: int | None, defaults: Sizes) -> Sizes:
    """A budget alone is not the trigger here, as it is in one call: the replay would compact at every step."""
    if budget and not trigger:
        trigger = 2 * budget
    check_sizes(trigger, budget)
    sizes = sizes_from(trigger or None, budget, defaults)
    return Sizes(max(sizes), sizes.budget)


def check_sizes(trigger: int | None, budget: int | None) -> None:
    if trigger and budget and trigger < budget:
        raise BadInput(
            f"trigger_tokens ({trigger:,}) is below budget_tokens ({budget:,}). "
            "Raise the trigger, or pass 0 to compact now."
        )
