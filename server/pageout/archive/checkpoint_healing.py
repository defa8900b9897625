"""Replace a checkpoint's damaged record or text with what the live messages hold."""

from collections.abc import Sequence

from pageout.archive import checkpoints
from pageout.archive.fingerprints import fingerprint
from pageout.archive.provenance import TRANSPARENT, Found
from pageout.archive.records import CheckpointRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry


def heal_text(found: Found, checkpoint: Entry) -> bool:
    """Call it inside `writing`."""
    transcript = found.owner
    text = transcript.packer.clean(checkpoint.text)
    if not checkpoints.is_damaged(transcript, found.record) or not checkpoints.is_text_of(found.record, text):
        return False
    transcript.stored.put_checkpoint_text(found.record["number"], text)
    return True


def heal_record(transcript: Transcript, live: Sequence[Entry]) -> int:
    """If a live checkpoint is a stored text that has no record, give it one, and return its number. Else 0.

    Call it inside `writing`.
    """
    for number in checkpoints.without_record(transcript):
        stored = transcript.stored.checkpoint_text(number)
        for index, entry in enumerate(live):
            if checkpoints.looks_like_one(entry) and stored == transcript.packer.clean(entry.text):
                transcript.append([_record(transcript, number, entry, live[index + 1 :])])
                return number
    return 0


def _record(transcript: Transcript, number: int, checkpoint: Entry, after: Sequence[Entry]) -> CheckpointRecord:
    """As if the compaction had been made now, and had kept all that follows the checkpoint and is archived."""
    branch = transcript.branch()
    archived = []
    for link in transcript.stored.links_from(0):
        if branch.passes(link[0]) and link[3] not in TRANSPARENT:
            archived.append((link[0], link[2]))
    layout = []
    place = 0
    for entry in after:
        if entry.kind in TRANSPARENT:
            continue
        given = fingerprint(entry)
        wanted = {given, transcript.original_of(given)} - {""}
        later = (index for index in range(place, len(archived)) if archived[index][1] in wanted)
        place = next(later, -1) + 1
        if not place:
            break
        layout.append([given, archived[place - 1][0], entry.kind])
        if place == len(archived):
            break
    return CheckpointRecord(
        type="checkpoint",
        hash=fingerprint(checkpoint),
        by="pageout",
        at=branch.head,
        floor=branch.head,
        last=transcript.info.last,
        layout=layout,
        healed=True,
        number=number,
    )
