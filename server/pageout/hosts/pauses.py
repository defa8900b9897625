"""The pause before a request, from what a shim saw of the one before it."""

import time
from collections.abc import Mapping
from typing import Any

from pageout.compaction.pause import Pause


def pause_after(request: Mapping[str, Any] | None) -> Pause | None:
    """`at` is when the request was sent, in seconds since 1970, and `marks` are its `cache_control` objects."""
    if not request:
        return None
    from pageout.wires.caching import lifetime_in_request

    blocks = [{"cache_control": mark} for mark in request["marks"]]
    return Pause(time.time() - request["at"], lifetime_in_request(blocks))
