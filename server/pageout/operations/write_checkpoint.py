"""`checkpoint_write`: store the agent's note, and a checkpoint made of it."""

from dataclasses import asdict, dataclass

from pageout import limits
from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.records import CheckpointFields
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import one_line
from pageout.conversation.entry import strings
from pageout.conversation.notes import Note, fold_notes, rule_key
from pageout.errors import BadInput

_LINE_CHARS = 200


@dataclass
class Written:
    id: str
    session: str
    not_retired: list[str]
    """Rules that were to be retired and that the model had not pinned."""

    def __str__(self) -> str:
        lines = [f"Checkpoint {self.id} is saved. Session: {self.session}"]
        for rule in self.not_retired:
            lines.append(f"Not retired, since only rules that the model pinned can be: {one_line(rule, _LINE_CHARS)}")
        return "\n".join(lines)


def write_checkpoint(transcript: Transcript, note: Note) -> Written:
    if sum(map(len, strings(asdict(note)))) > limits.NOTE_CHARS:
        raise BadInput(f"A checkpoint holds at most {limits.NOTE_CHARS:,} characters. Shorten it.")
    title = one_line(note.title, _LINE_CHARS)
    heading = title or "Checkpoint"
    text = f"# {heading}\n\nSession: {transcript.name}\nWritten by the model.\n\n{note.markdown()}\n"
    with transcript.writing():
        draft = Draft(transcript)
        not_retired = _unknown_rules(draft, note.retire_rules)
        draft.add_note(note)
        draft.commit()
        fields = CheckpointFields(by="model", at=draft.head, title=transcript.packer.clean(title))
        checkpoint_id = checkpoints.save(transcript, text, fields)
    return Written(checkpoint_id, transcript.name, not_retired)


def _unknown_rules(draft: Draft, rules: list[str]) -> list[str]:
    """Those of the rules that the branch's notes do not hold."""
    if not rules:
        return []
    known = set(map(rule_key, fold_notes(draft.asides("note")).rules))
    return [rule for rule in rules if rule_key(draft.transcript.packer.clean(rule)) not in known]
