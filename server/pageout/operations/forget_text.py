"""`pageout forget --text`: remove a text from the whole store, and keep it out."""

from collections.abc import Iterator
from typing import Any, cast

from pageout import progress
from pageout.archive.forgotten import Forgotten
from pageout.archive.records import CheckpointRecord, Record
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.operations.purge import purge
from pageout.protocols import Connection, Store, StoredSession

_LEAST_CHARS = 4
_MOST_CHARS = 10_000
_TEXT_FIELDS = ("block", "message", "title", "tool")


def forget_text(connection: Connection, text: str) -> dict[str, int]:
    """Gives the number of records changed in each session that held the text."""
    if not _LEAST_CHARS <= len(text.strip()) <= _MOST_CHARS:
        raise BadInput(f"The text to forget must be {_LEAST_CHARS} to {_MOST_CHARS:,} characters long.")
    store = connection.store
    # First, so that what is archived while this runs is kept clean too.
    forgotten = Forgotten(store)
    forgotten.add(text)
    _scrub_pins(store, forgotten, text)
    store.erase_values_if(lambda value: forgotten.is_in(value.decode(errors="replace")))
    changed = {}
    for info in connection.sessions():
        progress.report(f"Scrubbing {info.name}")
        count = _scrub_session(Transcript(connection, info.name), forgotten)
        if count:
            changed[info.name] = count
    purge(connection, blobs=set())
    return changed


def _scrub_pins(store: Store, forgotten: Forgotten, text: str) -> None:
    old, new = [], []
    for pin in store.pins():
        if text in pin.rule:
            old.append(pin)
            new.append(pin._replace(rule=forgotten.remove_from(pin.rule)))
    store.change_pins(add=new, remove=old)


def _scrub_session(transcript: Transcript, forgotten: Forgotten) -> int:
    """Replace all forgotten text in one session. Gives the number of records that held some."""
    stored = transcript.stored
    with transcript.writing():
        changed: dict[int, Record] = {}
        for position, record in enumerate(stored.records()):
            clean = _scrub_record(record, forgotten)
            if clean != record:
                changed[position] = clean
        first_changed = min(map(_entry_number, changed.values()), default=None)
        for checkpoint in list(stored.checkpoints()):
            _scrub_checkpoint(stored, checkpoint, forgotten, first_changed)
        if changed:
            # A view is encrypted, so it cannot be scrubbed. Its host makes a new one.
            transcript.connection.store.take_value("view", transcript.name)
            stored.replace_records(_with_changes(stored, changed))
    return len(changed)


def _scrub_record(record: Record, forgotten: Forgotten) -> Record:
    fields: dict[str, Any] = dict(record)
    for key in _TEXT_FIELDS:
        if key in fields:
            fields[key] = forgotten.remove_within(fields[key])
    return cast(Record, fields)


def _entry_number(record: Record) -> int:
    if record["type"] == "entry":
        return record.get("n", 0)
    return 0


def _with_changes(stored: StoredSession, changed: dict[int, Record]) -> Iterator[Record]:
    for position, record in enumerate(stored.records()):
        yield changed.get(position, record)


def _scrub_checkpoint(
    stored: StoredSession, record: CheckpointRecord, forgotten: Forgotten, first_changed: int | None
) -> None:
    number = record["number"]
    may_quote_it = first_changed is not None and record.get("last", 0) >= first_changed
    if record["by"] == "pageout" and may_quote_it:
        # It may quote a part of the text, which no search for the whole would find.
        stored.remove_checkpoint_texts(number)
        return
    text = stored.checkpoint_text(number)
    if text is None:
        return
    clean = forgotten.remove_from(text)
    if clean != text:
        stored.put_checkpoint_text(number, clean)
