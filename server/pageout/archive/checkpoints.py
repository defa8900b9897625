"""A session's checkpoints: each is a text that never changes, and a record that says where it stands."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pageout.archive.fingerprints import fingerprint
from pageout.archive.records import CheckpointFields, CheckpointRecord, Record
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.errors import BadInput

_MOST_DIGITS = 9
_OPENING_CHARS = 100


class CheckpointInfo(NamedTuple):
    id: str
    by: str
    title: str
    at: int
    """The newest entry when it was written."""
    path: str
    """Where a person finds it, in the store's words."""


def id_of(number: int) -> str:
    return f"cp-{number}"


def number_of(checkpoint_id: str) -> int:
    digits = checkpoint_id.strip().removeprefix("cp-")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _MOST_DIGITS):
        raise BadInput(f"{checkpoint_id[:80]!r} is not a checkpoint id. Write cp-3, or leave it out for the newest.")
    return int(digits)


def looks_like_one(entry: Entry) -> bool:
    return entry.kind in ("user", "context") and entry.text[:_OPENING_CHARS].lstrip().startswith(CHECKPOINT_OPENING)


def describe_all(transcript: Transcript) -> Iterator[CheckpointInfo]:
    """Newest first, on every branch."""
    for record in transcript.stored.checkpoints():
        location = transcript.stored.checkpoint_location(record["number"])
        yield CheckpointInfo(id_of(record["number"]), record["by"], record.get("title", ""), record["at"], location)


def newest(transcript: Transcript) -> CheckpointRecord | None:
    """On any branch."""
    return next(transcript.stored.checkpoints(), None)


def newest_on_branch(transcript: Transcript) -> CheckpointRecord | None:
    """The newest of the current branch whose text was not removed."""
    branch = transcript.branch()
    for record in transcript.stored.checkpoints():
        if branch.passes(record["at"]) and transcript.stored.checkpoint_text(record["number"]) is not None:
            return record
    return None


def next_number(transcript: Transcript) -> int:
    """The number that the next checkpoint gets. Call it inside `writing`."""
    record = newest(transcript)
    if record is None:
        return 1
    return record["number"] + 1


def save(
    transcript: Transcript, text: str, fields: CheckpointFields, *, sent: str | None = None, also: Sequence[Record] = ()
) -> str:
    """Store a checkpoint unless the newest is the same, and return its id. Call it inside `writing`.

    `sent` is the text by which it will be recognised, where that differs from the one to store.
    """
    if sent is None:
        sent = text
    number = next_number(transcript)
    hash_ = fingerprint(Entry("user", "user", sent))
    record: CheckpointRecord = {"type": "checkpoint", "hash": hash_, **fields, "number": number}
    previous = next(transcript.stored.checkpoints(number=number - 1, hash=hash_), None)
    if previous == {**record, "number": number - 1}:
        return id_of(number - 1)
    transcript.stored.put_checkpoint_text(number, transcript.packer.clean(text))
    transcript.append([*also, record])
    return id_of(number)


def text_of(transcript: Transcript, number: int) -> str:
    text = transcript.stored.checkpoint_text(number)
    if text is None:
        return "[This checkpoint was removed.]"
    return text
