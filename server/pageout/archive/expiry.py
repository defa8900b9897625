"""Replace a session with a stub that says "expired" for its refs."""

from collections.abc import Iterator

from pageout.archive.records import ExpiredRecord, MarkRecord, Record
from pageout.archive.transcript import Transcript


def expire(transcript: Transcript, stay_forgotten: bool) -> set[str]:
    """Remove a session's entries, checkpoints and small values. Gives the blobs that it used.

    To stay forgotten, the stub keeps the keys of the log's rows and how far the log was read.
    """
    with transcript.writing():
        blobs = transcript.stored.blob_names()
        transcript.stored.replace_records(_stub(transcript, stay_forgotten))
        transcript.connection.store.erase_values_of(transcript.name)
        transcript.stored.remove_checkpoint_texts()
    return blobs


def _stub(transcript: Transcript, stay_forgotten: bool) -> Iterator[Record]:
    for record in transcript.stored.records():
        if record["type"] == "session":
            yield record
        elif stay_forgotten:
            yield from _reading_marks(record)
    yield ExpiredRecord(type="expired", through=transcript.info.last)


def _reading_marks(record: Record) -> Iterator[Record]:
    """What must stay of a record so that its part of a host's log is not read again."""
    match record:
        case {"type": "state"}:
            yield record
        case {"type": "row", "key": str(key)} | {"row": str(key)}:
            yield MarkRecord(type="row", key=key, value=0)
