"""A session's checkpoints: each is a text that never changes, and a record that says where it stands."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pageout.archive.fingerprints import FORGOTTEN, digest, fingerprint
from pageout.archive.records import CheckpointFields, CheckpointRecord, Record
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.kept_out import keeping_out
from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.errors import BadInput

_MOST_DIGITS = 9
_OPENING_CHARS = 100
# Its tag, its session, and the entries that it stands for.
_OPENING_LINES = 3
_PLACEHOLDERS = ("[redacted ", FORGOTTEN)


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


def hash_of_opening(text: str) -> str:
    """The hash of a checkpoint that may quote forgotten text, or a part of it."""
    return fingerprint(Entry("user", "user", "\n".join(text.strip().splitlines()[:_OPENING_LINES])))


def hashes_of(entry: Entry) -> list[str]:
    """The hashes under which a checkpoint may be stored. The first does not change with what is forgotten later."""
    with keeping_out(None):
        whole = fingerprint(entry)
    return [whole, hash_of_opening(entry.text)]


def describe_all(transcript: Transcript) -> Iterator[CheckpointInfo]:
    """Newest first, on every branch, without those that `forget` removed."""
    for record in transcript.stored.checkpoints():
        if record.get("removed"):
            continue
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
    number = _newest_number(transcript) + 1
    # A text whose record is damaged must not be overwritten.
    while transcript.stored.checkpoint_text(number) is not None:
        number += 1
    return number


def newest_lacks_record(transcript: Transcript) -> bool:
    return transcript.stored.checkpoint_text(_newest_number(transcript) + 1) is not None


def _newest_number(transcript: Transcript) -> int:
    record = newest(transcript)
    if record is None:
        return 0
    return record["number"]


def without_record(transcript: Transcript) -> list[int]:
    """The numbers that were given out and have no readable record, newest first."""
    recorded = {record["number"] for record in transcript.stored.checkpoints()}
    return sorted(set(range(1, next_number(transcript))) - recorded, reverse=True)


def is_damaged(transcript: Transcript, record: CheckpointRecord) -> bool:
    """Whether a checkpoint's text is missing or altered, other than by `forget`."""
    if record.get("removed"):
        return False
    text = transcript.stored.checkpoint_text(record["number"])
    if text is not None:
        return not is_text_of(record, text)
    # Release 0.1.0 did not mark those that it removed.
    may_be_forgotten = record["by"] == "pageout" and bool(transcript.connection.store.forgotten_texts())
    return not may_be_forgotten


def is_text_of(record: CheckpointRecord, text: str) -> bool:
    """The hash is of the text as it was sent, so one that has placeholders cannot be told from an altered one."""
    # As `fingerprint` has it, but without redaction, which finds more with each release.
    if record["hash"] in (digest(f"user\0{text.strip()}\0"), hash_of_opening(text)):
        return True
    return any(placeholder in text for placeholder in _PLACEHOLDERS)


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
    if transcript.forgotten.is_in(sent) or transcript.forgotten.is_in(text):
        hash_ = hash_of_opening(sent)
    record: CheckpointRecord = {"type": "checkpoint", "hash": hash_, **fields, "number": number}
    previous = next(transcript.stored.checkpoints(number=number - 1, hash=hash_), None)
    if previous == {**record, "number": number - 1}:
        return id_of(number - 1)
    transcript.stored.put_checkpoint_text(number, transcript.packer.clean(text))
    transcript.append([*also, record])
    return id_of(number)


def text_of(transcript: Transcript, number: int) -> str:
    text = transcript.stored.checkpoint_text(number)
    is_lost = any(is_damaged(transcript, record) for record in transcript.stored.checkpoints(number=number))
    if text is None and is_lost:
        return "[This checkpoint's text is missing from the store, which is damaged.]"
    if text is None:
        return "[This checkpoint was removed.]"
    if is_lost:
        return f"[This checkpoint is damaged: its text is not as it was written.]\n{text}"
    return text
