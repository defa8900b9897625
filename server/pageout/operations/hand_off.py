"""A checkpoint of the whole session, for a host that puts it back after its own compaction."""

from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.records import CheckpointFields
from pageout.archive.transcript import Transcript
from pageout.compaction.checkpoint.text_only import as_text
from pageout.operations.load_past import load_past, save_ledger


def hand_off(transcript: Transcript, chars: int) -> str:
    """Store and return a checkpoint of at most `chars` characters."""
    draft = Draft(transcript)
    past = load_past(draft)
    text = as_text(past, chars)
    with transcript.writing():
        checkpoints.save(transcript, text, CheckpointFields(by="pageout", at=draft.head, last=draft.last))
    save_ledger(transcript, past.ledger)
    return text
