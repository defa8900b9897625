"""`checkpoint_read`: one checkpoint, or the sessions to choose from."""

from pageout import limits
from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.compaction.checkpoint import as_text
from pageout.compaction.excerpts import one_line
from pageout.conversation.notes import Note, fold_notes
from pageout.errors import BadInput
from pageout.operations.load_past import load_past, pinned_rules
from pageout.operations.replies import cut_to_fit, reply_bytes

_SESSIONS_LISTED = 15
_TITLE_CHARS = 100
_UNIT_SECONDS = {"d": 86_400, "h": 3_600, "min": 60}

_FROM_ARCHIVE_CHARS = limits.REPLY_CHARS // 2
_ALL_NOTES_CHARS = limits.REPLY_CHARS // 3
_ALL_NOTES_BYTES = limits.REPLY_BYTES // 2
_MOST_FILES = 100
_LEAST_MILESTONES = 8
_SHARE_DROPPED_AT_ONCE = 0.25


def read_checkpoint(transcript: Transcript, checkpoint_id: str | None) -> str:
    """The checkpoint named, or else the branch's newest with what all of its notes add up to."""
    transcript.note_read()
    if checkpoint_id is not None:
        return _read_numbered(transcript, checkpoints.number_of(checkpoint_id))
    newest = checkpoints.newest_on_branch(transcript)
    if not newest:
        return _without_checkpoint(transcript)
    text = checkpoints.text_of(transcript, newest["number"])
    return _reply(transcript, newest["number"], text, _all_notes(transcript, shown=text))


def _read_numbered(transcript: Transcript, number: int) -> str:
    if any(transcript.stored.checkpoints(number=number)):
        return _reply(transcript, number, checkpoints.text_of(transcript, number))
    newest = checkpoints.newest(transcript)
    known = "It has none."
    if newest:
        known = f"The newest is {checkpoints.id_of(newest['number'])}."
    raise BadInput(f"Session {transcript.name} has no checkpoint {checkpoints.id_of(number)}. {known}")


def _without_checkpoint(transcript: Transcript) -> str:
    other = checkpoints.newest(transcript)
    hint = ""
    if other:
        hint = f" An earlier history under this name has {checkpoints.id_of(other['number'])}: pass that as `id`."
    if not transcript.info.head:
        return f"Session {transcript.name} has no checkpoint yet.{hint}"
    text = as_text(load_past(Draft(transcript)), _FROM_ARCHIVE_CHARS)
    return f"Session {transcript.name} has no checkpoint of this history.{hint} From its archive:\n\n{text}"


def _all_notes(transcript: Transcript, shown: str) -> str:
    """What the pins and the branch's notes add up to, since each checkpoint tells only its own part."""
    folded = fold_notes(Draft(transcript).asides("note"))
    summed = _shorten_note(folded, shown)
    parts = []
    pins = pinned_rules(transcript)
    if pins:
        parts.append("\n- ".join(["## Rules pinned by the user", *pins]))
    parts.append(summed.markdown())
    left_out = len(folded.completed) - len(summed.completed)
    if left_out:
        parts.append(f"{left_out} older milestones are left out: search for them, or read earlier ids.")
    if not any(parts):
        return ""
    return _paragraphs("# Ledger of the whole session", *parts)


def _shorten_note(note: Note, shown: str) -> Note:
    """Leave out what `shown` already says, and the oldest milestones if there are too many."""
    short = Note(completed=note.completed, rules=note.rules, files=note.files[-_MOST_FILES:])
    if note.summary not in shown:
        short.summary = note.summary
    if note.next_action not in shown:
        short.state = note.state
        short.pending = note.pending
        short.next_action = note.next_action
    while len(short.markdown()) > _ALL_NOTES_CHARS and len(short.completed) > _LEAST_MILESTONES:
        short.completed = short.completed[int(len(short.completed) * _SHARE_DROPPED_AT_ONCE) :]
    return short


def _reply(transcript: Transcript, number: int, text: str, notes: str = "") -> str:
    shown_notes = cut_to_fit(notes, _ALL_NOTES_BYTES)
    shown_text = cut_to_fit(text, limits.REPLY_BYTES - reply_bytes(shown_notes))
    parts = [f"Checkpoint {checkpoints.id_of(number)} of session {transcript.name}.", shown_text.strip(), shown_notes]
    if shown_text != text or shown_notes != notes:
        parts.append(f"[Cut to fit. The whole checkpoints are in {transcript.stored.checkpoint_location()}]")
    return _paragraphs(*parts)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def offer_sessions(sessions: list[SessionInfo], now: float) -> str:
    """The reply when no session is named."""
    if not sessions:
        return "No session is stored yet. checkpoint_write starts one."
    lines = [
        "To resume one, call checkpoint_read again with the `session` that the user means; ask if unsure.",
        "Recent sessions, newest first:",
    ]
    for info in sessions[:_SESSIONS_LISTED]:
        title = one_line(info.title, _TITLE_CHARS) or "(no title)"
        lines.append(f"- {info.name}: {title} ({_ago(now - info.updated)})")
    return "\n".join(lines)


def _ago(seconds: float) -> str:
    for unit, length in _UNIT_SECONDS.items():
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"
