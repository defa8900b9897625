"""A history that was compacted in one session and goes on in another takes its past along."""

from pageout import files
from pageout.archive import checkpoints
from pageout.archive.transcript import Transcript
from pageout.stores.local.archive_file import Record

_BATCH_BYTES = 8 * 2**20


def inherit(transcript: Transcript, owner: Transcript, head: int, checkpoint: Record | None) -> None:
    """Copy another session's branch up to `head`. In a new session, refs keep their numbers."""
    shift, branch = transcript.row.last, owner.branch(head)
    batch: list[Record] = []
    flushed = 0
    for _, end, record in owner.archive.records():
        if record.get("type") == "stand-in":
            batch.append(record)
        elif record.get("type") == "entry" and record["n"] in branch:
            batch.append(_shifted_entry(record, shift))
        if end - flushed > _BATCH_BYTES:
            transcript.append(batch)
            batch, flushed = [], end
    # New entries are numbered past all of the owner's, so that no ref means one thing here and another there.
    batch.append({"type": "head", "n": head and head + shift, "last": owner.row.last + shift})
    if checkpoint:
        number = next(checkpoints.listed(transcript), {"number": 0})["number"] + 1
        text = checkpoints.text_of(owner, checkpoint["number"])
        files.write_whole(checkpoints.path_of(transcript, number), [files.utf8(text)])
        batch.append(_shifted_checkpoint(checkpoint, shift) | {"number": number})
    transcript.append(batch)


def _shifted_entry(record: Record, shift: int) -> Record:
    moved = {**record, "n": record["n"] + shift, "parent": record["parent"] and record["parent"] + shift}
    if "same" in record:
        moved["same"] = [record["same"][0], record["same"][1] + shift]
    return moved


def _shifted_checkpoint(record: Record, shift: int) -> Record:
    moved: Record = {key: record[key] + shift for key in ("at", "floor", "last") if key in record}
    layout = [[hash_, number and number + shift, kind] for hash_, number, kind in record.get("layout", ())]
    return {**record, **moved, "layout": layout}
