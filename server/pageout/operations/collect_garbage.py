"""`pageout gc`."""

import time

from pageout.archive.expiry import expire
from pageout.archive.transcript import Transcript
from pageout.operations.purge import purge
from pageout.protocols import Connection

_DAY_SECONDS = 86_400


def collect_garbage(connection: Connection, days: float | None, max_bytes: int | None, dry_run: bool) -> list[str]:
    """Expire the sessions unused for `days`, then the oldest until the store is within `max_bytes`."""
    names = _beyond_limits(connection, days, max_bytes)
    if dry_run:
        return names
    expired = []
    while names:
        blobs: set[str] = set()
        for name in names:
            blobs |= expire(Transcript(connection, name), stay_forgotten=False)
        purge(connection, blobs)
        expired += names
        names = _beyond_limits(connection, days, max_bytes)
    return expired


def _beyond_limits(connection: Connection, days: float | None, max_bytes: int | None) -> list[str]:
    sessions = [info for info in connection.sessions() if info.entry_count > 0]
    # A session's part of the index, checkpoints and blobs is taken to follow the size of its records.
    scale = connection.size() / max(sum(info.size for info in sessions), 1)
    bytes_so_far = 0.0
    names = []
    for info in sessions:
        bytes_so_far += info.size * scale
        is_too_old = days is not None and time.time() - info.updated > days * _DAY_SECONDS
        is_too_much = max_bytes is not None and bytes_so_far > max_bytes
        if is_too_old or is_too_much:
            names.append(info.name)
    return names
