"""The pause before a prompt, by the usage and the clocks in pi's log."""

import time
from collections.abc import Mapping
from typing import Any

from pageout.compaction.pause import Pause
from pageout.wires.caching import FIVE_MINUTES, ONE_HOUR


def pause_after(request: Mapping[str, Any] | None) -> Pause | None:
    """`at` is when pi last used the cache, also to keep it warm, and `usage` is that of its last reply."""
    if not request:
        return None
    return Pause(time.time() - request["at"], _lifetime(request["usage"]))


def _lifetime(usage: Mapping[str, Any]) -> int | None:
    """pi has `cacheWrite1h` only for the APIs whose cache lasts either five minutes or an hour."""
    if not usage.get("cacheWrite") or usage.get("cacheWrite1h") is None:
        return None
    if usage["cacheWrite1h"]:
        return ONE_HOUR
    return FIVE_MINUTES
