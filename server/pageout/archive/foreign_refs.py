"""Refs that a compacted history brings from another session or store, where they meant other entries than here.

The history's own entries are numbered past all of them, so the number alone tells which kind a ref is.
"""

import re
from collections.abc import Iterable
from typing import TypedDict

from pageout.archive import checkpoints
from pageout.archive.branch import Branch
from pageout.archive.draft import Draft
from pageout.archive.records import HeadRecord, MarkRecord, Record
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING, Ref
from pageout.errors import BadInput

_STATE = "foreign refs"
# Longer numbers are not real, and would leave none for the session.
_NUMBERS = re.compile(r"\bpo:(\d{1,6})\b(?:-(\d{1,6})\b)?")


class _Foreign(TypedDict):
    branch: int
    """An entry that the history passes."""
    through: int
    """The highest ref that it may have brought."""
    shift: int
    """What turns such a ref into the number of its copy here. 0 if the originals are not here."""


def record_of(transcript: Transcript, branch: int, through: int, shift: int) -> Record:
    known: list[_Foreign] = transcript.state(_STATE) or []
    return MarkRecord(type="state", key=_STATE, value=[*known, _Foreign(branch=branch, through=through, shift=shift)])


def step_past(draft: Draft, entries: Iterable[Entry]) -> None:
    """Before a new history is drafted, skip the numbers that unknown checkpoints and receipts in it have used."""
    through = _highest_ref(entries)
    if through <= draft.transcript.info.expired:
        return
    draft.last = max(draft.last, through)
    draft.add_record(HeadRecord(type="head", n=draft.head, last=draft.last))
    draft.add_record(record_of(draft.transcript, draft.last + 1, through, 0))


def _highest_ref(entries: Iterable[Entry]) -> int:
    highest = 0
    model_has_spoken = False
    for entry in entries:
        model_has_spoken |= entry.by_model and entry.kind != "sealed"
        is_receipt = entry.kind == "result" and entry.text.startswith(RECEIPT_OPENING)
        if is_receipt or (checkpoints.looks_like_one(entry) and not model_has_spoken):
            for first, last in _NUMBERS.findall(entry.text):
                highest = max(highest, int(first), int(last or 0))
    return highest


def own_ref(transcript: Transcript, ref: Ref) -> Ref:
    """What a ref that the model read in its history means here. Raises `BadInput` if its original is elsewhere."""
    if ref.session is not None:
        return ref
    foreign = _of_branch(transcript, transcript.branch())
    if foreign is None or ref.first > foreign["through"]:
        return ref
    if not foreign["shift"]:
        raise BadInput(
            f"{ref} is from a compaction that session {transcript.name} has no record of, so its original is not here. "
            f"Search for it by words. This history's own entries start at po:{foreign['branch']}."
        )
    return Ref(ref.first + foreign["shift"], min(ref.last, foreign["through"]) + foreign["shift"])


def highest_foreign(transcript: Transcript) -> int:
    """Up to this number, a ref needs the session's name to mean the session's own entry."""
    if not transcript.state(_STATE):
        return 0
    foreign = _of_branch(transcript, transcript.branch())
    if foreign is None:
        return 0
    return foreign["through"]


def own_numbers(draft: Draft, numbers: list[int]) -> list[int]:
    """As `own_ref`, but those whose originals are elsewhere are left out."""
    foreign = _of_branch(draft.transcript, draft.branch) if numbers else None
    if foreign is None:
        return numbers
    own = []
    for number in numbers:
        if number > foreign["through"]:
            own.append(number)
        elif foreign["shift"]:
            own.append(number + foreign["shift"])
    return own


def _of_branch(transcript: Transcript, branch: Branch) -> _Foreign | None:
    known: list[_Foreign] = transcript.state(_STATE) or []
    return next((foreign for foreign in known if branch.passes(foreign["branch"])), None)
