"""Archive the part of a host's log that is new."""

from dataclasses import asdict
from typing import NamedTuple

from pageout import progress
from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.forks import inherit
from pageout.archive.provenance import find_checkpoint
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.logs.log import START, Cursor, Log, Row

_BATCH_CHARS = 2 * 2**20
_BATCH_ROWS = 2_000


class CaughtUp(NamedTuple):
    added: int
    unreadable: int


def catch_up(transcript: Transcript, log: Log) -> CaughtUp:
    """Call it inside `writing`. Rows are known by key, so an interrupted run is simply repeated."""
    name = f"cursor {log.path}"
    saved = transcript.mark("state", name)
    cursor = Cursor(**saved) if saved else Cursor()
    before, intake = asdict(cursor), _Intake(transcript, log)
    first = intake.draft.last
    for row in log.rows(cursor):
        intake.take(row)
    if asdict(cursor) != before and (transcript.exists or intake.draft.last):
        intake.draft.note({"type": "state", "key": name, "value": asdict(cursor)})
    if log.is_truth and intake.draft.last and not follows_log(transcript):
        intake.draft.note({"type": "state", "key": "follows log", "value": True})
    intake.draft.commit()
    return CaughtUp(intake.draft.last - first, cursor.unreadable)


def follows_log(transcript: Transcript) -> bool:
    return bool(transcript.mark("state", "follows log"))


class _Intake:
    def __init__(self, transcript: Transcript, log: Log) -> None:
        self.transcript, self.log = transcript, log
        self._kept: list[str] = []
        self.draft = Draft(transcript)
        self._heads: dict[str, int] = {}

    def take(self, row: Row) -> None:
        if row.key and self._head_at(row.key) is not None:
            return
        if row.after is not None:
            self._rewind(row.after)
        for place, entry in enumerate(row.entries, 1 - len(row.entries)):
            # Every entry has a key, so that a kill in the middle of a row repeats none of it.
            key = row.key and (f"{row.key} #{place}" if place else row.key)
            if (not place or not key or self._head_at(key) is None) and not self._is_pageouts(entry):
                self._heads[key] = self.draft.add(entry, row=key)
        if row.key and row.key not in self._heads:
            self._heads[row.key] = self.draft.head
            self.draft.note({"type": "row", "key": row.key, "value": self.draft.head})
        if self.draft.chars > _BATCH_CHARS or len(self._heads) > _BATCH_ROWS:
            self._flush()

    def _flush(self) -> None:
        self.draft.commit()
        self.draft, self._heads = Draft(self.transcript), {}
        progress.report("Reading the host's log")

    def _rewind(self, key: str) -> None:
        head = 0 if key == START else self._head_at(key)
        if head is not None:
            self.draft.head = head if head > self.transcript.row.expired else 0

    def _head_at(self, key: str) -> int | None:
        return self._heads[key] if key in self._heads else self.transcript.mark("row", key)

    def _is_pageouts(self, entry: Entry) -> bool:
        """Hosts log what a compaction put back: the checkpoint and the shortened results."""
        if checkpoints.looks_like_one(entry) and (found := find_checkpoint(self.transcript, [entry])):
            if found.owner is not self.transcript and not self.draft.head:
                self._flush()
                inherit(self.transcript, found.owner, found.record["at"], found.record)
                self.draft = Draft(self.transcript)
            elif not self.log.is_truth and found.owner is self.transcript:
                self.draft.head = found.record["at"]
            # Unlike a host's log, a file of messages has no ids by which the steps that were kept are known.
            self._kept = [] if self.log.is_truth else [hash_ for hash_, *_ in reversed(found.record.get("layout", ()))]
            return True
        if self._kept and self._kept[-1] == fingerprint(entry):
            self._kept.pop()
            return True
        return "po:" in entry.text and bool(self.transcript.mark("stand-in", fingerprint(entry)))
