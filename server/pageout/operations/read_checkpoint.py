"""`checkpoint_read`: the story of a session, one stored checkpoint, or the sessions to choose from."""

from pageout import limits
from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.transcript import Transcript
from pageout.compaction.checkpoint.text_only import as_text
from pageout.compaction.past import Past
from pageout.errors import BadInput
from pageout.operations.list_sessions import Listed, lines_of
from pageout.operations.load_past import load_past
from pageout.operations.replies import cut_to_fit

_SESSIONS_LISTED = 15
_OTHERS_LISTED = 8
_SHRINK_MARGIN = 0.95


def read_checkpoint(transcript: Transcript, checkpoint_id: str | None) -> str:
    """The checkpoint named, or else the story of the current branch as it stands now."""
    transcript.note_read()
    if checkpoint_id is not None:
        return _read_numbered(transcript, checkpoints.number_of(checkpoint_id))
    past = load_past(Draft(transcript))
    if not past.ledger.through and not past.notes:
        return _stored_checkpoints(transcript)
    return f"{_stored_checkpoints(transcript)} This is where it stands now:\n\n{_story_within_a_reply(past)}"


def _story_within_a_reply(past: Past) -> str:
    """Text that is not ASCII, or is many short lines, has to be shorter."""
    chars = limits.REPLY_CHARS
    while True:
        text = as_text(past, chars)
        fitting_chars = len(cut_to_fit(text))
        if fitting_chars == len(text):
            return text
        chars = int(fitting_chars * _SHRINK_MARGIN)


def _stored_checkpoints(transcript: Transcript) -> str:
    newest = checkpoints.newest_on_branch(transcript)
    if newest:
        name = checkpoints.id_of(newest["number"])
        if newest.get("title"):
            name += f" ({newest['title']})"
        return f"Checkpoint {name} is the newest of session {transcript.name}."
    line = f"Session {transcript.name} has no checkpoint yet."
    other = checkpoints.newest(transcript)
    if other:
        line += f" An earlier history under this name has {checkpoints.id_of(other['number'])}: pass that as `id`."
    return line


def _read_numbered(transcript: Transcript, number: int) -> str:
    if not any(transcript.stored.checkpoints(number=number)):
        newest = checkpoints.newest(transcript)
        known = "It has none."
        if newest:
            known = f"The newest is {checkpoints.id_of(newest['number'])}."
        raise BadInput(f"Session {transcript.name} has no checkpoint {checkpoints.id_of(number)}. {known}")
    text = checkpoints.text_of(transcript, number)
    shown = cut_to_fit(text)
    parts = [f"Checkpoint {checkpoints.id_of(number)} of session {transcript.name}.", shown.strip()]
    if shown != text:
        parts.append(f"[Cut to fit. The whole checkpoints are in {transcript.stored.checkpoint_location()}]")
    return "\n\n".join(parts)


def offer_sessions(sessions: list[Listed]) -> str:
    """The reply when no session is named."""
    if not sessions:
        return "No session is stored yet. checkpoint_write starts one."
    return (
        "To resume one, call checkpoint_read again with the `session` that the user means; ask if unsure.\n"
        f"Recent sessions, newest first:\n{lines_of(sessions, _SESSIONS_LISTED)}"
    )


def offer_other_sessions(sessions: list[Listed]) -> str:
    """What follows the story of a session with no checkpoint, which may have been started to resume another."""
    if not sessions:
        return ""
    lines = lines_of(sessions, _OTHERS_LISTED)
    return f"\nOther sessions here, newest first. To resume one, pass it as `session`:\n{lines}"
