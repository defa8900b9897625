"""`pageout gc`."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pageout.archive.expiry import expire
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.operations.purge import purge
from pageout.protocols import Connection, Footprint

_DAY_SECONDS = 86_400
# A session's part of the index can only be guessed. A round that guesses high removes too few, and another follows.
_HIGH_GUESS = 2
# What a searchable session takes in the index, against one that is not.
_SEARCHABLE_WEIGHT = 3


class _Candidate(NamedTuple):
    info: SessionInfo
    last_use: float


def collect_garbage(connection: Connection, days: float | None, max_bytes: int | None, dry_run: bool) -> list[str]:
    """Expire the sessions unused for `days`, then as few as bring the store within `max_bytes`, by last use."""
    _check_limits(days, max_bytes)
    if dry_run:
        return [chosen.info.name for chosen in _choose(connection, days, max_bytes, index_factor=1)]
    removed: list[str] = []
    with connection.erasing() as was_interrupted:
        # Before anything is measured, or what the interrupted run left behind would cost further sessions.
        if was_interrupted:
            purge(connection)
        while True:
            chosen = _choose(connection, days, max_bytes, _HIGH_GUESS)
            names = [candidate.info.name for candidate in chosen if _expire_if_still_unused(connection, candidate)]
            if not names:
                return removed
            purge(connection)
            removed += names
            days = None


def _check_limits(days: float | None, max_bytes: int | None) -> None:
    if days is None and max_bytes is None:
        raise BadInput("Give days or max_bytes. Nothing is removed by default.")
    for name, limit in (("days", days), ("max_bytes", max_bytes)):
        is_number = isinstance(limit, int | float) and not isinstance(limit, bool)
        if limit is not None and not (is_number and limit >= 0):
            raise BadInput(f"{name} must be a number, 0 or more.")


def _choose(connection: Connection, days: float | None, max_bytes: int | None, index_factor: int) -> list[_Candidate]:
    """The sessions to remove, the least recently used first."""
    candidates = []
    for info in connection.sessions():
        if info.entry_count > 0:
            candidates.append(_Candidate(info, max(info.updated, connection.store.last_read(info.name))))
    candidates.sort(key=lambda candidate: candidate.last_use)
    too_old = []
    if days is not None:
        oldest_allowed = time.time() - days * _DAY_SECONDS
        too_old = [candidate for candidate in candidates if candidate.last_use < oldest_allowed]
    if max_bytes is None:
        return too_old
    size = _StoreSize(connection, [candidate.info for candidate in candidates], index_factor)
    for candidate in too_old:
        size.remove(candidate.info)
    return too_old + _needed_to_fit(candidates[len(too_old) :], size, max_bytes)


def _needed_to_fit(candidates: list[_Candidate], size: "_StoreSize", max_bytes: int) -> list[_Candidate]:
    taken = []
    for candidate in candidates:
        if size.bytes <= max_bytes:
            break
        size.remove(candidate.info)
        taken.append(candidate)
    # A large session may have made room for small ones that were taken before it.
    needed = []
    for candidate in reversed(taken):
        size.put_back(candidate.info)
        if size.bytes > max_bytes:
            size.remove(candidate.info)
            needed.append(candidate)
    return needed[::-1]


def _expire_if_still_unused(connection: Connection, candidate: _Candidate) -> bool:
    transcript = Transcript(connection, candidate.info.name)
    with transcript.stored.writing():
        was_written = transcript.info.size != candidate.info.size
        if was_written or connection.store.last_read(transcript.name) > candidate.last_use:
            return False
        expire(transcript, stay_forgotten=False)
    return True


class _StoreSize:
    """What the store would take without some sessions. A blob goes with the last session that names it."""

    def __init__(self, connection: Connection, sessions: Sequence[SessionInfo], index_factor: int) -> None:
        self.bytes: float = connection.size()
        self._footprints: dict[str, Footprint] = {}
        self._users: Counter[str] = Counter()
        blobs: dict[str, int] = {}
        rest = self.bytes
        for info in sessions:
            footprint = self._footprints[info.name] = connection.session(info.name).footprint()
            self._users.update(footprint.blobs.keys())
            blobs |= footprint.blobs
            rest -= footprint.own
        rest -= sum(blobs.values())
        self._index_per_weight = index_factor * max(rest, 0) / max(sum(map(_index_weight, sessions)), 1)

    def remove(self, info: SessionInfo) -> None:
        self._users.subtract(self._footprints[info.name].blobs.keys())
        self.bytes -= self._bytes_only_for(info)

    def put_back(self, info: SessionInfo) -> None:
        self.bytes += self._bytes_only_for(info)
        self._users.update(self._footprints[info.name].blobs.keys())

    def _bytes_only_for(self, info: SessionInfo) -> float:
        footprint = self._footprints[info.name]
        blobs = sum(size for name, size in footprint.blobs.items() if not self._users[name])
        return footprint.own + blobs + _index_weight(info) * self._index_per_weight


def _index_weight(info: SessionInfo) -> int:
    if info.searchable:
        return info.size * _SEARCHABLE_WEIGHT
    return info.size
