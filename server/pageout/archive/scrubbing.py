"""Take forgotten text out of one session, with every hash that was made from it."""

from collections.abc import Iterator
from typing import Any, cast

from pageout.archive import checkpoints, row_keys
from pageout.archive.fingerprints import fingerprint, has_forgotten_text
from pageout.archive.lost_stand_ins import LOST_STAND_INS
from pageout.archive.records import LINK_CHARS, CheckpointRecord, EntryRecord, MarkRecord, Record
from pageout.archive.transcript import Transcript

_TEXT_FIELDS = ("block", "message", "title", "tool", "speaker")


def scrub(transcript: Transcript) -> int:
    """Give the number of records that held forgotten text. Call it inside `writing`, and again after a kill."""
    stored = transcript.stored
    scrubber = _Scrubber(transcript)
    if scrubber.changes_anything():
        # A view is encrypted, so it cannot be scrubbed. Its host makes a new one.
        transcript.connection.store.take_value("view", transcript.name)
        stored.replace_records(scrubber.new_records())
    for record in list(stored.checkpoints()):
        _scrub_checkpoint_text(transcript, record)
    return scrubber.records_with_text


def _scrub_checkpoint_text(transcript: Transcript, record: CheckpointRecord) -> None:
    number = record["number"]
    if record.get("removed"):
        transcript.stored.remove_checkpoint_texts(number)
        return
    text = transcript.stored.checkpoint_text(number)
    if text is not None and transcript.forgotten.is_in(text):
        transcript.stored.put_checkpoint_text(number, transcript.forgotten.remove_from(text))


class _Scrubber:
    """Reads a session once to learn which entries change, then gives its records as they must be."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._forgotten = transcript.forgotten
        self.records_with_text = 0
        self._new_hashes: dict[str, str] = {}
        """For each entry that changes, by its old hash."""
        self._first_changed = transcript.info.last + 1
        self._changed_calls: set[str] = set()
        """The part of each one's hash that its result shares."""
        self._row_keys: set[str] = set()
        self._lost: dict[str, int] = {}
        """The hashes of receipts and excerpts that may have held the text, each with the number of its original."""
        stand_ins = []
        for record in transcript.stored.records():
            self._survey(record)
            if record["type"] == "stand-in":
                stand_ins.append(record)
        for stand_in in stand_ins:
            self._survey_stand_in(stand_in)
        self._row_keys.discard("")
        self._rows_are_hashed = all(map(row_keys.is_hash, self._row_keys))

    def _survey(self, record: Record) -> None:
        self._row_keys.add(row_keys.row_key(record))
        held_text = self._without_text(record) != record
        self.records_with_text += held_text
        if record["type"] != "entry":
            return
        new_hash = self._hash_now(record)
        if held_text or new_hash != record["hash"]:
            self._new_hashes[record["hash"]] = new_hash
            self._first_changed = min(self._first_changed, record["n"])
            if record["kind"] == "call":
                self._changed_calls.add(record["hash"][:LINK_CHARS])

    def _hash_now(self, record: EntryRecord) -> str:
        """The hash that the entry has when it is sent again."""
        number = record["n"]
        entry = self._transcript.entries([number], media=True).get(number)
        if entry is None or not has_forgotten_text(entry):
            return record["hash"]
        return fingerprint(entry)

    def _survey_stand_in(self, record: MarkRecord) -> None:
        original = record["value"]
        # A receipt quotes its call.
        if original in self._new_hashes or original[:LINK_CHARS] in self._changed_calls:
            self._lost[record["key"]] = self._transcript.newest_hashed(original)

    def changes_anything(self) -> bool:
        if self._new_hashes or self.records_with_text:
            return True
        return any(self._new_checkpoint(record) != record for record in self._transcript.stored.checkpoints())

    def new_records(self) -> Iterator[Record]:
        for record in self._transcript.stored.records():
            new = self._new_record(self._without_text(record))
            if new is not None:
                yield new
        if self._lost:
            earlier = self._transcript.state(LOST_STAND_INS) or []
            yield MarkRecord(type="state", key=LOST_STAND_INS, value=sorted({*earlier, *self._lost.values()}))

    def _without_text(self, record: Record) -> Record:
        fields: dict[str, Any] = dict(record)
        for key in _TEXT_FIELDS:
            if key in fields:
                fields[key] = self._forgotten.remove_within(fields[key])
        return cast(Record, fields)

    def _new_record(self, record: Record) -> Record | None:
        """None if it must go."""
        if record["type"] == "entry":
            return self._new_entry(record)
        if record["type"] == "checkpoint":
            return self._new_checkpoint(record)
        if record["type"] == "stand-in" and record["key"] in self._lost:
            return None
        # With no original, it is the hash by which an unnamed session's opening is found.
        if record["type"] == "stand-in" and not record["value"]:
            return None
        if record["type"] == "row" and self._key_may_tell(record["value"]):
            return None
        if record["type"] == "state" and row_keys.is_cursor(record):
            return self._new_cursor(record)
        return record

    def _new_entry(self, record: EntryRecord) -> EntryRecord:
        if record["hash"] in self._new_hashes:
            record["hash"] = self._new_hashes[record["hash"]]
            record.pop("body", None)
        if self._key_may_tell(record["n"]):
            record.pop("row", None)
        return record

    def _new_cursor(self, record: MarkRecord) -> MarkRecord | None:
        if self._key_may_tell(self._transcript.info.last):
            # The log is read from its start again, and `catch_up` knows its rows by their entries.
            return None
        return row_keys.without_text_hashes(record, self._row_keys)

    def _key_may_tell(self, number: int) -> bool:
        """Whether the key of an entry's row may have been made from the text."""
        return self._rows_are_hashed and number >= self._first_changed

    def _new_checkpoint(self, record: CheckpointRecord) -> CheckpointRecord:
        new = record.copy()
        if "layout" in record:
            new["layout"] = [
                [self._new_hash(hash_, number), number, *rest] for hash_, number, *rest in record["layout"]
            ]
        is_built = record["by"] == "pageout"
        # It may quote a part of the text, which no search for the whole would find.
        may_quote_it = is_built and max(record["at"], record.get("last", 0)) >= self._first_changed
        text = self._transcript.stored.checkpoint_text(record["number"])
        holds_it = text is not None and self._forgotten.is_in(text)
        if not may_quote_it and not holds_it:
            return new
        if text is not None:
            new["hash"] = checkpoints.hash_of_opening(text)
        if is_built:
            new["removed"] = True
        return new

    def _new_hash(self, hash_: str, number: int) -> str:
        """For an entry of a layout. An excerpt gets its original's."""
        if hash_ in self._lost:
            hash_ = self._transcript.hash_of(number)
        return self._new_hashes.get(hash_, hash_)
