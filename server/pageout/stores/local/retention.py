"""Remove sessions or text from the store, bytes included. Nothing here runs unless the user asks."""

import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from pageout import files
from pageout.archive import checkpoints
from pageout.archive.transcript import Transcript
from pageout.stores.local.archive_file import Record, line_of
from pageout.stores.local.index import transaction

_BLOB_NAME = re.compile(rb'\],"([0-9a-f]{40})"\]')
_TEXT_FIELDS = ("block", "message", "title", "tool")


def expire(transcript: Transcript, stay_forgotten: bool) -> set[str]:
    """Leave a stub that says "expired" for the session's refs. Gives the blobs that it used.

    To stay forgotten, the stub also keeps the keys of the log's rows and how far the log was read.
    """
    with transcript.writing():
        blobs = blobs_of(transcript)
        _rewrite(transcript, _stub(transcript, stay_forgotten))
        shutil.rmtree(checkpoints.folder(transcript), ignore_errors=True)
    return blobs


def _stub(transcript: Transcript, stay_forgotten: bool) -> Iterator[Record]:
    for _, _, record in transcript.archive.records():
        if record.get("type") == "session" or (stay_forgotten and record.get("type") == "state"):
            yield record
        elif stay_forgotten and (key := record.get("key") if record.get("type") == "row" else record.get("row")):
            yield {"type": "row", "key": key, "value": 0}
    yield {"type": "expired", "through": transcript.row.last}


def scrub(transcript: Transcript) -> int:
    """Replace all forgotten text in one session. Gives the number of records that held some."""
    with transcript.writing():
        hit = [
            record.get("n", 0)
            for _, _, record in transcript.archive.records()
            if _scrubbed(transcript, record) != record
        ]
        for record in list(checkpoints.listed(transcript)):
            _scrub_checkpoint(transcript, record, quotes_it=bool(hit) and record.get("last", 0) >= min(hit))
        if hit:
            _rewrite(
                transcript, (_scrubbed(transcript, record) for _, _, record in transcript.archive.records() if record)
            )
    return len(hit)


def _scrubbed(transcript: Transcript, record: Record) -> Record:
    return record | {
        key: transcript.packer.forgotten.remove_within(record[key]) for key in _TEXT_FIELDS if key in record
    }


def _scrub_checkpoint(transcript: Transcript, record: Record, quotes_it: bool) -> None:
    path = checkpoints.path_of(transcript, record["number"])
    if record["by"] == "pageout" and quotes_it:
        # It may quote a part of the text, which no search for the whole would find.
        path.unlink(missing_ok=True)
    elif path.exists():
        text = checkpoints.text_of(transcript, record["number"])
        if (cleaned := transcript.packer.forgotten.remove_from(text)) != text:
            files.write_whole(path, [files.utf8(cleaned)])


def _rewrite(transcript: Transcript, records: Iterator[Record]) -> None:
    files.write_whole(transcript.archive.path, map(line_of, records), keep_times=True)
    # A host's adapter may keep the compacted history that it sends there. It makes a new one.
    (transcript.home / "views" / transcript.stem).unlink(missing_ok=True)
    transcript.reindex()


def blobs_of(transcript: Transcript) -> set[str]:
    if not transcript.exists:
        return set()
    with transcript.archive.path.open("rb") as lines:
        return {name.decode() for line in lines if b'"blobs":' in line for name in _BLOB_NAME.findall(line)}


def remove_blobs(unused: set[str], others: list[Transcript]) -> None:
    started = time.time()
    for transcript in others if unused else ():
        with transcript.writing():
            unused = unused - blobs_of(transcript)
    for name in unused if others else ():
        path = others[0].packer.blob_path(name)
        if path.exists() and path.stat().st_mtime <= started:
            path.unlink()


def purge_index(home: Path, db: sqlite3.Connection) -> None:
    """Deleted rows linger in free pages, in the log and in full-text segments, so all three are rewritten."""
    with transaction(db):
        db.execute("insert into words (words) values ('delete-all')")
        db.execute("update sessions set worded = 0")
    db.execute("vacuum")
    db.execute("pragma wal_checkpoint(truncate)")
    for leftover in home.glob("transcripts/**/*.partial"):
        if leftover.stat().st_mtime < time.time() - 60:
            leftover.unlink(missing_ok=True)
