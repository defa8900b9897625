"""`pageout forget` and `pageout gc`."""

import sqlite3
import time
from pathlib import Path

from pageout import progress
from pageout.archive.forgotten import Forgotten
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.search.word_index import update_words
from pageout.stores.local import retention
from pageout.stores.local.indexing import SessionInfo
from pageout.stores.local.pins import all_pins, change_pins
from pageout.stores.local.store import all_sessions, in_store

_TEXT_CHARS = range(4, 10_001)


def forget_session(home: Path, name: str) -> int:
    """Gives the number of entries removed."""

    def work(db: sqlite3.Connection) -> int:
        transcript = Transcript(home, db, name).refreshed()
        if not transcript.exists:
            raise BadInput(f"There is no session {name}. `pageout sessions --all` lists them.")
        removed = transcript.row.last - transcript.row.expired
        blobs = retention.expire(transcript, stay_forgotten=True)
        change_pins(home, [], [pin for pin in all_pins(home) if pin.session == name])
        _sweep(home, db, blobs)
        return removed

    return in_store(home, work)


def forget_text(home: Path, text: str) -> dict[str, int]:
    """Gives the number of records changed in each session that held the text."""
    if len(text.strip()) not in _TEXT_CHARS:
        raise BadInput(f"The text to forget must be {_TEXT_CHARS[0]} to {_TEXT_CHARS[-1]:,} characters long.")

    def work(db: sqlite3.Connection) -> dict[str, int]:
        # First, so that what is archived while this runs is kept clean too.
        forgotten = Forgotten(home)
        forgotten.add(text)
        pins = [pin for pin in all_pins(home) if text in pin.rule]
        change_pins(home, [pin._replace(rule=forgotten.remove_from(pin.rule)) for pin in pins], pins)
        changed = {}
        for transcript in _transcripts(home, db):
            progress.report(f"Scrubbing {transcript.name}")
            if count := retention.scrub(transcript):
                changed[transcript.name] = count
        _sweep(home, db, set())
        return changed

    return in_store(home, work)


def collect(home: Path, days: float | None, max_bytes: int | None, dry_run: bool = False) -> list[str]:
    """Expire the sessions unused for `days`, then the oldest until the store is within `max_bytes`."""

    def work(db: sqlite3.Connection) -> list[str]:
        expired: list[str] = []
        while doomed := _beyond_limits(home, db, days, max_bytes):
            expired += [row.name for row in doomed]
            if dry_run:
                break
            blobs = [retention.expire(Transcript(home, db, row.name), stay_forgotten=False) for row in doomed]
            _sweep(home, db, set().union(*blobs))
        return expired

    return in_store(home, work)


def _beyond_limits(home: Path, db: sqlite3.Connection, days: float | None, max_bytes: int | None) -> list[SessionInfo]:
    rows = [row for row in all_sessions(home, db) if row.last > row.expired]
    db.execute("pragma wal_checkpoint(truncate)")
    # A session's part of the index, checkpoints and blobs is taken to follow the size of its archive.
    scale = store_bytes(home) / max(sum(row.indexed for row in rows), 1)
    kept_bytes, doomed = 0.0, []
    for row in rows:
        kept_bytes += row.indexed * scale
        too_old = days is not None and time.time() - row.updated > days * 86_400
        if too_old or (max_bytes is not None and kept_bytes > max_bytes):
            doomed.append(row)
    return doomed


def store_bytes(home: Path) -> int:
    return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())


def _transcripts(home: Path, db: sqlite3.Connection) -> list[Transcript]:
    return [Transcript(home, db, row.name).refreshed() for row in all_sessions(home, db)]


def _sweep(home: Path, db: sqlite3.Connection, blobs: set[str]) -> None:
    retention.remove_blobs(blobs, _transcripts(home, db))
    retention.purge_index(home, db)
    for transcript in _transcripts(home, db):
        update_words(transcript)
