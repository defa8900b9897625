"""Checkpoints: immutable Markdown beside the archive, each with a record in it."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pageout import files
from pageout.archive.fingerprints import fingerprint
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.errors import BadInput
from pageout.stores.local.archive_file import Record

# Most callers want only the newest.
_PAGE = 20


def folder(transcript: Transcript) -> Path:
    return transcript.archive.path.with_suffix(".checkpoints")


def path_of(transcript: Transcript, number: int) -> Path:
    return folder(transcript) / f"cp-{number}.md"


def number_of(checkpoint_id: str) -> int:
    digits = checkpoint_id.strip().removeprefix("cp-")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 10):
        raise BadInput(f"{checkpoint_id[:80]!r} is not a checkpoint id. Write cp-3, or leave it out for the newest.")
    return int(digits)


def hash_of(text: str) -> str:
    return fingerprint(Entry("user", "user", text))


def looks_like_one(entry: Entry) -> bool:
    return entry.kind in ("user", "context") and entry.text[:100].lstrip().startswith(CHECKPOINT_OPENING)


def listed(transcript: Transcript, where: str = "1", *values: object) -> Iterator[Record]:
    """Checkpoint records, newest first."""
    sql = f"select offset, length from checkpoints where session = ? and {where} order by number desc"
    for offset in count(0, _PAGE):
        spans = transcript.db.execute(f"{sql} limit {_PAGE} offset {offset}", [transcript.row.id, *values]).fetchall()
        yield from (record for span in spans for record in list(transcript.archive.read([span])) if record)
        if len(spans) < _PAGE:
            return


class Stored(NamedTuple):
    id: str
    by: str
    title: str
    at: int
    """The newest entry when it was written."""
    path: Path


def stored(transcript: Transcript) -> Iterator[Stored]:
    for record in listed(transcript):
        number = record["number"]
        yield Stored(f"cp-{number}", record["by"], record.get("title", ""), record["at"], path_of(transcript, number))


def newest(transcript: Transcript) -> Record | None:
    branch = transcript.branch()
    on_branch = (record for record in listed(transcript) if branch.passes(record["at"]))
    return next((record for record in on_branch if path_of(transcript, record["number"]).exists()), None)


def save(transcript: Transcript, text: str, fields: Record, also: list[Record] | None = None) -> str:
    """Store a checkpoint unless the newest is the same, and return its id. Call it inside `writing`."""
    record = {"type": "checkpoint", "hash": hash_of(text), **fields}
    last = next(listed(transcript), {"number": 0})
    if {**record, "number": last["number"]} == last:
        return f"cp-{last['number']}"
    number = last["number"] + 1
    files.write_whole(path_of(transcript, number), [files.utf8(transcript.packer.clean(text))])
    transcript.append([*(also or ()), {**record, "number": number}])
    return f"cp-{number}"


def text_of(transcript: Transcript, number: int) -> str:
    path = path_of(transcript, number)
    return path.read_bytes().decode(errors="replace") if path.exists() else "[This checkpoint was removed.]"
