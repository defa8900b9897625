"""Once the prompt cache has expired, the next request writes all of it again, so a compaction then costs nothing."""

from typing import TYPE_CHECKING, NamedTuple

from pageout.compaction.sizes import is_worth_compacting

if TYPE_CHECKING:
    from pageout.settings import Settings


class Pause(NamedTuple):
    seconds: float
    """The time since the last request."""
    cache_seconds: float | None
    """How long the provider keeps what that request cached, where something shows it."""


def is_free_to_compact(pause: Pause | None, size: int, budget: int, settings: "Settings") -> bool:
    """Whether to compact messages of this size though they are below the trigger."""
    if pause is None or not settings.auto_compact or not settings.compact_after_pause:
        return False
    lifetime = pause.cache_seconds or settings.cache_seconds
    has_expired = 0 < lifetime < pause.seconds
    return has_expired and is_worth_compacting(size, budget)
