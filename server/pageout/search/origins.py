"""Where an entry comes from, and whether its file was changed afterwards."""

from typing import NamedTuple

from pageout.archive.branch import Branch
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import one_line
from pageout.conversation.entry import KIND_LABELS, Entry
from pageout.heuristics.actions import action_of, file_key, same_file
from pageout.heuristics.answers import asks_the_user, holds_users_words, is_refusal
from pageout.search.users_words import is_users_reply
from pageout.search.word_index import file_name

_TARGET_CHARS = 60
_LABEL_CHARS = 140
_SPEAKER_CHARS = 40
_MOST_PATHS = 5
_MOST_CHANGES = 20


class Origin(NamedTuple):
    label: str
    changed: int = 0
    """The entry that last changed its file, if that came later."""


def signed(label: str, speaker: str, day: str) -> str:
    """A label with who wrote the entry and when, as far as that is known."""
    if speaker:
        label += f" {one_line(speaker, _SPEAKER_CHARS)}"
    if day:
        label += f", {day}"
    return label


def plain_label(transcript: Transcript, entry: Entry) -> str:
    """Whose text an entry is, without naming its call."""
    if not is_users_reply(transcript, entry):
        return KIND_LABELS.get(entry.kind, entry.kind)
    if is_refusal(entry, transcript.tool_of(entry.number)):
        return "user, refusing"
    return "user, answering"


def origins(transcript: Transcript, branch: Branch, entries: list[Entry]) -> list[Origin]:
    """The origin of each entry, in order."""
    call_numbers = {entry.number: transcript.call_of(entry.number) for entry in entries if entry.kind == "result"}
    calls = transcript.entries(call_numbers.values())
    found = []
    for entry in entries:
        call = entry if entry.kind == "call" else calls.get(call_numbers.get(entry.number, 0))
        if call:
            found.append(_tool_origin(transcript, branch, entry, call))
        else:
            found.append(Origin(plain_label(transcript, entry)))
    return found


def _tool_origin(transcript: Transcript, branch: Branch, entry: Entry, call: Entry) -> Origin:
    action = action_of(call)
    is_on_one_file = action.paths == (action.target,)
    target = file_key(action.target) if is_on_one_file else one_line(action.target, _TARGET_CHARS)
    what = "call" if entry is call else "output of"
    if entry is not call and holds_users_words(call.tool, entry):
        # An answer repeats its question.
        if asks_the_user(call.tool):
            target = ""
        return Origin(one_line(f"{plain_label(transcript, entry)} {call.tool} {target}", _LABEL_CHARS))
    changed = 0
    for path in action.paths[:_MOST_PATHS]:
        changed = max(changed, _last_change(transcript, branch, path, after=entry.number))
    return Origin(one_line(f"{what} {call.tool} {target}", _LABEL_CHARS), changed)


def _last_change(transcript: Transcript, branch: Branch, path: str, after: int) -> int:
    for change in transcript.stored.changes_to(file_name(path), after, _MOST_CHANGES):
        if change.number in branch and same_file(path, change.path):
            return change.number
    return 0
