"""When a history is compacted and how far: all that follows from a trigger and a budget."""

from typing import NamedTuple

from pageout.errors import BadInput

NOW = 0
"""The trigger that compacts whatever the size."""
# The rest of the window is for the reply, and for results that the provider has not counted yet.
_DEFAULT_TRIGGER_SHARE = 0.75


class Sizes(NamedTuple):
    trigger: int
    budget: int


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


def sizes_for_settings(trigger: int | None, budget: int | None, defaults: Sizes) -> Sizes:
    """The sizes from those that the user has set. A lower trigger takes the default budget down with it."""
    if trigger is None:
        trigger = defaults.trigger
    if budget is None:
        budget = min(defaults.budget, half_of(trigger))
    if not 0 < budget <= trigger:
        raise BadInput(f"budget_tokens ({budget:,}) must be from 1 up to trigger_tokens ({trigger:,}).")
    return Sizes(trigger, budget)


def sizes_for_replay(trigger: int | None, budget: int | None, defaults: Sizes) -> Sizes:
    """A budget alone is not the trigger here, as it is in one call: the replay would compact at every step."""
    if budget and not trigger:
        trigger = 2 * budget
    check_sizes(trigger, budget)
    sizes = sizes_from(trigger or None, budget, defaults)
    return Sizes(max(sizes), sizes.budget)


def trigger_in_window(window: int | None, share: float | None, trigger: int | None) -> int:
    """The trigger for a model with this context window."""
    if window is None:
        raise BadInput("trigger_share needs window_tokens, the size of the model's context window.")
    if trigger is None:
        return max(int(window * (share or _DEFAULT_TRIGGER_SHARE)), 1)
    if share is not None:
        raise BadInput("Give trigger_tokens or trigger_share, not both.")
    if trigger > window:
        raise BadInput(f"trigger_tokens ({trigger:,}) is above window_tokens ({window:,}). Lower the trigger.")
    return trigger


def check_sizes(trigger: int | None, budget: int | None) -> None:
    if trigger and budget and trigger < budget:
        raise BadInput(
            f"trigger_tokens ({trigger:,}) is below budget_tokens ({budget:,}). "
            "Raise the trigger, or pass 0 to compact now."
        )
