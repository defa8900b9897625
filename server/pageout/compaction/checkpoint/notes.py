"""The agent's own notes, for the story. Each stands where it was written."""

from collections.abc import Iterator

from pageout.compaction.checkpoint.events import Event, Piece
from pageout.compaction.past import Past
from pageout.conversation.notes import Note
from pageout.heuristics.sentences import sentences_of

_PRIORITIES = {"next action": 9.0, "state": 7.0, "pending decisions": 6.0, "summary": 5.0, "completed": 4.0}
_FADING_CHARS = 1_000
_FADING_NOTES = 10
_MOST_NOTES = 300


def note_events(past: Past) -> Iterator[Event]:
    """Every note's milestones. Its state, its next action and its summary only until a later note replaces them."""
    replaced: set[str] = set()
    for age, entry in enumerate(reversed(past.notes[-_MOST_NOTES:])):
        since = ""
        if past.ledger.dialogue.user_spoke_after(entry.number):
            since = " (the user has spoken since)"
        for part, (field, text) in enumerate(_current_fields(Note(**entry.block), replaced).items()):
            if text:
                pieces = _pieces(text, _PRIORITIES[field] / (1 + age / _FADING_NOTES * (field == "completed")))
                label = f"Model's note, {field}" + since * (field != "completed")
                yield Event(entry.number, label, text, pieces, part)


def _current_fields(note: Note, replaced: set[str]) -> dict[str, str]:
    """Call it from the newest note back. It adds to `replaced`."""
    fields = {"completed": _listed([item for item in note.completed if f"- {item}" not in replaced])}
    replaced.update(f"- {item}" for item in note.completed)
    if note.summary and "summary" not in replaced:
        fields["summary"] = note.summary.strip()
        replaced.add("summary")
    if note.next_action and "next action" not in replaced:
        fields["state"] = note.state.strip()
        fields["pending decisions"] = _listed(note.pending)
        fields["next action"] = note.next_action.strip()
        replaced.add("next action")
    return fields


def _listed(items: list[str]) -> str:
    if len(items) == 1:
        return items[0].strip()
    return "\n".join(f"- {item.strip()}" for item in items)


def _pieces(text: str, priority: float) -> list[Piece]:
    pieces = []
    for sentence in sentences_of(text):
        from_an_edge = min(sentence.start, len(text) - sentence.end)
        pieces.append(Piece(sentence.start, sentence.end, priority / (1 + from_an_edge / _FADING_CHARS), sentence.lead))
    return pieces
