"""The whole uncompacted history of a branch, in any wire format."""

import warnings
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from pageout.archive.catch_up import follows_log
from pageout.archive.damage import SEE_DOCTOR, damage_of
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.wires import STORED_WIRES, wire_named
from pageout.wires.result_images import with_result_images

_LOST_TOOL = "damaged_in_the_archive"
_LOST_RESULT = "[This result is damaged in the archive.]"


class IncompleteExport(RuntimeWarning):
    """The archive is damaged, and the export holds what could be read."""


def export(transcript: Transcript, format: str, head: int | None = None) -> list[Message]:
    wire = wire_named(format)
    if head is not None and not transcript.is_in_a_history(head):
        raise BadInput(f"Session {transcript.name} has no history that ends at po:{head}.")
    branch = transcript.branch(head)
    transcript.note_read()
    entries = list(transcript.walk(branch.runs, media=True))
    damage = damage_of(transcript, branch)
    if damage:
        warnings.warn(f"{damage} The rest is exported. {SEE_DOCTOR}", IncompleteExport, stacklevel=1)
        entries = list(_with_pairs_completed(entries, _positions_of_gaps(entries, damage.entries)))
    if follows_log(transcript):
        entries = _by_turn(entries)
    return wire.join(with_result_images(list(_converted(entries, format)), wire))


def _converted(entries: list[Entry], format: str) -> Iterator[Entry]:
    """Ready entries of other formats for this one. Gemini's calls may share an id, which no other API allows."""
    newest_ids: dict[str, str] = {}
    for entry in entries:
        if entry.format == format or entry.format not in STORED_WIRES:
            yield entry
            continue
        if entry.format == "gemini" and entry.kind == "call":
            is_taken = entry.call_id in newest_ids
            newest_ids[entry.call_id] = f"{entry.call_id}_{entry.number}" if is_taken else entry.call_id
        if entry.call_id in newest_ids:
            entry = replace(entry, call_id=newest_ids[entry.call_id])
        yield STORED_WIRES[entry.format].for_other_formats(entry)


def _positions_of_gaps(entries: list[Entry], damaged: list[int]) -> set[int]:
    """The index of the entry after each one that is lost."""
    numbers = [entry.number for entry in entries]
    return {bisect(numbers, number) for number in set(damaged) - set(numbers)}


def _with_pairs_completed(entries: list[Entry], gaps: set[int]) -> Iterator[Entry]:
    """Put a stand-in where a call or a result is lost, since an API refuses the one without the other."""
    called = {entry.call_id for entry in entries if entry.kind == "call"}
    answered = {entry.call_id for entry in entries if entry.kind == "result"}
    for start, end in _steps(entries):
        step = entries[start:end]
        if gaps.isdisjoint(range(start, end + 1)):
            yield from step
            continue
        yield from (entry for entry in step if entry.by_model)
        for entry in step:
            if entry.kind == "result" and entry.call_id not in called:
                yield Entry("call", "assistant", tool=_LOST_TOOL, call_id=entry.call_id, arguments={}, opens=False)
        for entry in step:
            if entry.kind == "call" and entry.call_id not in answered:
                yield Entry("result", "user", _LOST_RESULT, call_id=entry.call_id, failed=True)
        for entry in step:
            if entry.kind == "result":
                yield replace(entry, opens=False)
            elif not entry.by_model:
                yield entry


def _steps(entries: list[Entry]) -> Iterator[tuple[int, int]]:
    """The bounds of each turn of the model with its results, and of each other entry."""
    start = 0
    for index, (before, entry) in enumerate(pairwise(entries), 1):
        goes_on_turn = entry.by_model and before.by_model and not entry.opens
        goes_on_calls = entry.kind == "call" and before.by_model and entry.number == before.number + 1
        answers = entry.kind == "result" and (before.by_model or before.kind == "result")
        if not (goes_on_turn or goes_on_calls or answers):
            yield start, index
            start = index
    yield start, len(entries)


def _by_turn(entries: list[Entry]) -> list[Entry]:
    """Hosts log parallel calls and their results as they happen. A history has the calls, then the results."""
    answered = {entry.call_id for entry in entries if entry.kind == "result"}
    ordered: list[Entry] = []
    held: list[Entry] = []
    waiting: set[str] = set()
    for entry in entries:
        if waiting and not entry.by_model:
            held.append(entry)
        else:
            ordered.append(entry)
        if entry.kind == "call" and entry.call_id in answered:
            waiting.add(entry.call_id)
        elif entry.kind == "result":
            waiting.discard(entry.call_id)
        if not waiting:
            ordered += sorted(held, key=lambda entry: entry.kind != "result")
            held = []
    return [replace(entry, opens=False) for entry in [*ordered, *held]]
