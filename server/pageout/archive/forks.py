"""A history that was compacted in one session and goes on in another takes its past along."""

from pageout.archive import checkpoints, foreign_refs
from pageout.archive.records import CheckpointRecord, EntryRecord, HeadRecord, Record
from pageout.archive.transcript import Transcript

_RECORDS_PER_APPEND = 500


def inherit(transcript: Transcript, owner: Transcript, head: int, checkpoint: CheckpointRecord | None) -> None:
    """Copy another session's branch up to `head`. In a new session, refs keep their numbers."""
    branch = owner.branch(head)
    batch: list[Record] = []
    shift = 0
    if transcript.info.last:
        # Past the owner's numbers too, so that a ref in the history cannot be taken for one of its copies.
        shift = max(transcript.info.last, owner.info.last)
        first = min((first for first, _ in branch.runs), default=0)
        batch.append(HeadRecord(type="head", n=0, last=shift))
        batch.append(foreign_refs.record_of(transcript, first + shift, owner.info.last, shift))
    for record in owner.stored.records():
        if record["type"] == "stand-in":
            batch.append(record)
        elif record["type"] == "entry" and record["n"] in branch:
            batch.append(_shift_entry(record, shift))
        if len(batch) >= _RECORDS_PER_APPEND:
            transcript.append(batch)
            batch = []
    # New entries are numbered past all of the owner's, so that no ref means one thing here and another there.
    batch.append(HeadRecord(type="head", n=_shift_number(head, shift), last=owner.info.last + shift))
    if checkpoint:
        copy = _shift_checkpoint(checkpoint, shift)
        copy["number"] = checkpoints.next_number(transcript)
        transcript.stored.put_checkpoint_text(copy["number"], checkpoints.text_of(owner, checkpoint["number"]))
        batch.append(copy)
    transcript.append(batch)


def _shift_number(number: int, shift: int) -> int:
    """0 stands for no entry, in any session."""
    if not number:
        return 0
    return number + shift


def _shift_entry(record: EntryRecord, shift: int) -> EntryRecord:
    copy = record.copy()
    copy["n"] += shift
    copy["parent"] = _shift_number(record["parent"], shift)
    if "same" in record:
        key, original = record["same"]
        copy["same"] = [key, original + shift]
    return copy


def _shift_checkpoint(record: CheckpointRecord, shift: int) -> CheckpointRecord:
    copy = record.copy()
    copy["at"] += shift
    if "floor" in copy:
        copy["floor"] = _shift_number(copy["floor"], shift)
    if "last" in copy:
        copy["last"] += shift
    if "shortened" in copy:
        copy["shortened"] = [number + shift for number in copy["shortened"]]
    if "quoted" in copy:
        copy["quoted"] = [number + shift for number in copy["quoted"]]
    copy["layout"] = [[hash_, _shift_number(number, shift), kind] for hash_, number, kind in record.get("layout", ())]
    return copy
