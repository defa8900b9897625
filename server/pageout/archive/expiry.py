"""Replace a session with a stub that says "expired" for its refs."""

from collections.abc import Iterator

from pageout.archive import row_keys
from pageout.archive.records import ExpiredRecord, MarkRecord, Record
from pageout.archive.transcript import Transcript

_FORGOTTEN = "forgotten"


def expire(transcript: Transcript, stay_forgotten: bool) -> None:
    """Remove a session's records and small values. Call it inside `writing`, and `purge` afterwards.

    To stay forgotten, the stub keeps the keys of the log's rows and how far the log was read.
    """
    transcript.connection.store.erase_values_of(transcript.name)
    transcript.stored.replace_records(_stub(transcript, stay_forgotten))
    transcript.stored.remove_checkpoint_texts()


def was_forgotten(transcript: Transcript) -> bool:
    """Whether `forget` removed what the session held before, which must not come back."""
    return bool(transcript.info.expired and transcript.state(_FORGOTTEN))


def _stub(transcript: Transcript, stay_forgotten: bool) -> Iterator[Record]:
    # What `gc` removes may come back, but not what `forget` removed before it.
    keeps_marks = stay_forgotten or was_forgotten(transcript)
    keys: dict[str, None] = {}
    states: dict[str, MarkRecord] = {}
    for record in transcript.stored.records():
        if record["type"] == "session":
            yield record
        elif record["type"] == "state":
            states[record["key"]] = record
        elif stay_forgotten or _is_forgotten_row(record):
            keys[row_keys.row_key(record)] = None
    if keeps_marks:
        states[_FORGOTTEN] = MarkRecord(type="state", key=_FORGOTTEN, value=True)
        for key in filter(None, keys):
            yield MarkRecord(type="row", key=key, value=0)
        for state in states.values():
            if not row_keys.is_cursor(state):
                yield state
            elif stay_forgotten:
                yield row_keys.without_text_hashes(state, keys)
    yield ExpiredRecord(type="expired", through=transcript.info.last)


def _is_forgotten_row(record: Record) -> bool:
    return record["type"] == "row" and record["value"] == 0
