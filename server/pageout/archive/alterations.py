"""What callers do to a history that leaves it the same conversation: masks, reminders and per-request text."""

import re
from collections.abc import Sequence
from os.path import commonprefix

from pageout.archive import checkpoints
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.records import MarkRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry

_IN_BRACKETS = re.compile(r'\s*(?:[\[<(][^"{}\d][^"{}]{2,200}[\]>)])?\s*')
_SAYS_SO = re.compile(r"omit|remov|clear|truncat|elid|mask|prun|trim|snip|hidden|evict|compact|\.\.\.|…", re.IGNORECASE)
_LONGEST_MASK = 200
_MOST_PASSING = 16


def is_mask(entry: Entry, original: Entry, history: Sequence[Entry]) -> bool:
    """Whether a result only says that its original was taken out or cut. Any other change to it is an edit."""
    if len(entry.text) >= len(original.text) and entry.hidden_tokens >= original.hidden_tokens:
        return False
    if _IN_BRACKETS.fullmatch(entry.text):
        return True
    added = _without_common_ends(entry.text, original.text)
    if len(added) <= _LONGEST_MASK and _SAYS_SO.search(added):
        return True
    # In any language, a mask is the same for every result.
    is_short = len(entry.text) <= _LONGEST_MASK
    return is_short and sum(other.kind == "result" and other.text == entry.text for other in history) > 1


def _without_common_ends(text: str, other: str) -> str:
    start = len(commonprefix([text, other]))  # noqa: RUF071
    end = len(commonprefix([text[::-1], other[::-1]]))  # noqa: RUF071
    return text[start : len(text) - end]


def is_reminder(entry: Entry) -> bool:
    """Hosts add, move and reword these from one request to the next."""
    return entry.kind == "context" and entry.text.lstrip().startswith("<system-reminder>")


def may_be_left_out(transcript: Transcript, number: int) -> bool:
    """Whether a history that lacks this archived text is still on its branch."""
    if transcript.state(_passing_key(number)):
        return True
    if transcript.kind_of(number) != "context":
        return False
    return any(map(is_reminder, transcript.entries([number]).values()))


def keep_last_request(draft: Draft, new: Sequence[Entry]) -> int:
    """Stay on the branch of the last request if only its per-request text is gone, and a note or checkpoint is there.

    `new` is the history from where it leaves the archive. Gives how many of them that request already holds.
    """
    transcript = draft.transcript
    before_reply = next((index for index, entry in enumerate(new) if entry.by_model), None)
    request = _rest_of_last_request(transcript, draft.head)
    if before_reply is None or not request or not _is_built_on(transcript, request[-1].number):
        return 0
    waiting = list(new[:before_reply])
    marks, numbers = [], []
    for archived in request:
        hash_ = transcript.hash_of(archived.number)
        if waiting and _is_part_of(waiting[0], archived):
            marks.append(MarkRecord(type="stand-in", key=fingerprint(waiting.pop(0)), value=hash_))
            numbers.append(archived.number)
        elif archived.kind == "result":
            return 0
        else:
            marks.append(MarkRecord(type="state", key=_passing_key(archived.number), value=True))
    if waiting:
        return 0
    for mark in marks:
        draft.add_record(mark)
    for entry, number in zip(new, numbers, strict=False):
        entry.number = number
    draft.head = request[-1].number
    return before_reply


def _rest_of_last_request(transcript: Transcript, after: int) -> list[Entry]:
    """The current branch past an entry, if it goes through that entry and the model has not spoken since."""
    numbers: list[int] = []
    number = transcript.info.head
    while number > after and len(numbers) < _MOST_PASSING:
        numbers.append(number)
        number = transcript.parent_of(number)
    if number != after or not numbers:
        return []
    rest = list(transcript.entries(numbers).values())
    if any(entry.by_model for entry in rest):
        return []
    return rest


def _is_built_on(transcript: Transcript, number: int) -> bool:
    """Every note comes with a checkpoint."""
    newest = checkpoints.newest(transcript)
    return newest is not None and newest["at"] == number


def _is_part_of(entry: Entry, archived: Entry) -> bool:
    if fingerprint(entry) == fingerprint(archived):
        return True
    is_alike = (entry.role, entry.call_id) == (archived.role, archived.call_id)
    text = entry.text.strip()
    return is_alike and bool(text) and (archived.text.startswith(text) or archived.text.endswith(text))


def _passing_key(number: int) -> str:
    return f"per request {number}"
