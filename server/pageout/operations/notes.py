"""`checkpoint_write` and `checkpoint_read`."""

from dataclasses import asdict, dataclass

from pageout import limits
from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.transcript import Transcript
from pageout.compaction.checkpoint import as_text
from pageout.compaction.excerpts import one_line
from pageout.conversation.entry import strings
from pageout.conversation.notes import Note, fold_notes, same_rule
from pageout.errors import BadInput
from pageout.operations.recollect import pinned_rules, recollect, save_ledger
from pageout.operations.replies import fitting, reply_bytes
from pageout.stores.local.indexing import SessionInfo

_SESSIONS_LISTED = 15


def draft_note(draft: Draft, note: Note) -> None:
    """Unless it repeats the newest note: a host passes the agent's `notes` on when it compacts."""
    entry, newest = note.entry(), draft.asides("note", newest=1)
    if not newest or newest[0].block != draft.transcript.packer.pack(entry)["block"]:
        draft.add(entry, aside=True)


@dataclass
class Written:
    id: str
    session: str
    not_retired: list[str]
    """Rules that were to be retired and that the model had not pinned."""

    def __str__(self) -> str:
        lines = [f"Checkpoint {self.id} is saved. Session: {self.session}"]
        refused = "Not retired, since only rules that the model pinned can be"
        return "\n".join([*lines, *(f"{refused}: {one_line(rule, 200)}" for rule in self.not_retired)])


def write(transcript: Transcript, note: Note) -> Written:
    if sum(map(len, strings(asdict(note)))) > limits.NOTE_CHARS:
        raise BadInput(f"A checkpoint holds at most {limits.NOTE_CHARS:,} characters. Shorten it.")
    with transcript.writing():
        draft = Draft(transcript)
        before = fold_notes(draft.asides("note") if note.retire_rules else ())
        draft_note(draft, note)
        draft.commit()
        text = f"# {one_line(note.title, 200) or 'Checkpoint'}\n\nSession: {transcript.name}\nWritten by the model.\n\n"
        fields = {"by": "model", "at": draft.head, "title": transcript.packer.clean(one_line(note.title, 200))}
        checkpoint_id = checkpoints.save(transcript, f"{text}{note.markdown()}\n", fields)
    pinned = set(map(same_rule, before.rules))
    unknown = [rule for rule in note.retire_rules if same_rule(transcript.packer.clean(rule)) not in pinned]
    return Written(checkpoint_id, transcript.name, unknown)


def handoff(transcript: Transcript, chars: int) -> str:
    draft = Draft(transcript)
    memory = recollect(draft)
    text = as_text(memory, chars)
    with transcript.writing():
        checkpoints.save(transcript, text, {"by": "pageout", "at": draft.head, "last": draft.last})
    save_ledger(transcript, memory.ledger)
    return text


def read(transcript: Transcript, checkpoint_id: str | None) -> str:
    if checkpoint_id is not None:
        number = checkpoints.number_of(checkpoint_id)
        if not next(checkpoints.listed(transcript, "number = ?", number), None):
            newest = next(checkpoints.listed(transcript), None)
            known = f"The newest is cp-{newest['number']}." if newest else "It has none."
            raise BadInput(f"Session {transcript.name} has no checkpoint cp-{number}. {known}")
        return _capped(
            transcript, f"Checkpoint cp-{number} of session {transcript.name}.", checkpoints.text_of(transcript, number)
        )
    if not (newest := checkpoints.newest(transcript)):
        other = next(checkpoints.listed(transcript), None)
        hint = f" An earlier history under this name has cp-{other['number']}: pass that as `id`." if other else ""
        if not transcript.row.head:
            return f"Session {transcript.name} has no checkpoint yet.{hint}"
        text = as_text(recollect(Draft(transcript)), limits.REPLY_CHARS // 2)
        return f"Session {transcript.name} has no checkpoint of this history.{hint} From its archive:\n\n{text}"
    heading = f"Checkpoint cp-{newest['number']} of session {transcript.name}."
    text = checkpoints.text_of(transcript, newest["number"])
    return _capped(transcript, heading, text, _ledger(transcript, text))


def _ledger(transcript: Transcript, shown: str) -> str:
    """What all of the branch's notes add up to, since each checkpoint tells only its own part."""
    note = fold_notes(Draft(transcript).asides("note"))
    pinned = pinned_rules(transcript)
    summed = Note(completed=note.completed, rules=note.rules, files=note.files[-100:])
    summed.summary = "" if note.summary in shown else note.summary
    if note.next_action not in shown:
        summed.state, summed.pending, summed.next_action = note.state, note.pending, note.next_action
    pins = "## Rules pinned by the user\n" + "\n".join(f"- {rule}" for rule in pinned) if pinned else ""
    while len(summed.markdown()) > limits.REPLY_CHARS // 3 and len(summed.completed) > 8:
        summed.completed = summed.completed[len(summed.completed) // 4 :]
    older = len(note.completed) - len(summed.completed)
    gap = f"{older} older milestones are left out: search for them, or read earlier ids." if older else ""
    body = "\n\n".join(filter(None, [pins, summed.markdown(), gap]))
    return body and f"# Ledger of the whole session\n\n{body}"


def _capped(transcript: Transcript, heading: str, text: str, ledger: str = "") -> str:
    shown_ledger = fitting(ledger, limits.REPLY_BYTES // 2)
    shown = fitting(text, limits.REPLY_BYTES - reply_bytes(shown_ledger))
    cut = f"[Cut to fit. The whole checkpoints are in {checkpoints.folder(transcript)}]"
    parts = [heading, shown.strip(), shown_ledger, cut if (shown, shown_ledger) != (text, ledger) else ""]
    return "\n\n".join(filter(None, parts))


def choices(sessions: list[SessionInfo], now: float) -> str:
    if not sessions:
        return "No session is stored yet. checkpoint_write starts one."
    lines = [
        f"- {row.name}: {one_line(row.title, 100) or '(no title)'} ({_ago(now - row.updated)})"
        for row in sessions[:_SESSIONS_LISTED]
    ]
    ask = "To resume one, call checkpoint_read again with the `session` that the user means; ask if unsure."
    return "\n".join([ask, "Recent sessions, newest first:", *lines])


def _ago(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
    return "just now"
