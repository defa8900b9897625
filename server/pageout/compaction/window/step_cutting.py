"""One step, made valid behind a changed prefix and cut to fit."""

from collections.abc import Collection, Iterable

from pageout.compaction.excerpts import excerpt, receipt
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step
from pageout.protocols import Wire

# Less than this shows nothing but the receipt.
_LEAST_EXCERPT = 90
# Past this share of the room for the smallest excerpts, it is better to leave something out.
_MOST_CROWDED = 0.8
_TEXT_KINDS = ("user", "context", "output", "assistant", "system")
_CUTTABLE_KINDS = ("result", "output", "user", "context")


def make_valid(step: Step, wire: Wire, may_await_results: bool = False) -> Step:
    """Without blank blocks, provider compactions (which move to the front), calls that will never be answered,
    and whatever would be stale, such as thinking.
    """
    leaving = [entry for entry in step if not _can_stay(entry, wire)]
    if not may_await_results:
        leaving += step.awaits_results()
    step = without(step, leaving, wire)
    return Step(list(map(wire.after_edit, step.said)), step.results, step.after)


def only(step: Step, staying: Iterable[Entry], wire: Wire) -> list[Entry]:
    """What is left of the model's turn if only these entries stay."""
    said = _with_bound_reasoning(step, staying, wire)
    for index, entry in enumerate(said):
        if entry.kind == "call":
            said[index] = wire.as_first_call(entry, step.said)
            break
    return said


def without(step: Step, leaving: Iterable[Entry], wire: Wire) -> Step:
    gone = set(map(id, leaving))

    def staying(entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if id(entry) not in gone]

    return Step(only(step, staying(step.said), wire), staying(step.results), staying(step.after))


def must_stay(step: Step, running: Collection[str], wire: Wire) -> list[Entry]:
    """What the API waits on: calls with no result or more to come, and the blocks of runs that go on."""
    call_ids = {call.call_id for call in step.in_flight()}
    call_ids |= {result.call_id for result in step.results if result.still_running}
    staying = []
    for entry in step:
        ties = wire.ties(entry)
        is_in_open_run = ties.starts in running or ties.within in running
        if is_in_open_run and entry.call_id:
            call_ids.add(entry.call_id)
        if is_in_open_run or entry.call_id in call_ids:
            staying.append(entry)
    return staying


def cut_to_fit(step: Step, room: int, running: Collection[str], wire: Wire) -> Step:
    """The newest step within `room`, as far as that can be done. Calls are whole or left out, never cut."""
    step = without(step, _what_crowds(step, room, running, wire), wire)
    if tokens.total(step) <= room:
        return step
    calls = {entry.call_id: entry for entry in step.said if entry.kind == "call"}
    sizes = _allowed_sizes(step, room, wire)

    def cut(entry: Entry) -> Entry:
        if id(entry) not in sizes or tokens.cost(entry) <= sizes[id(entry)]:
            return entry
        heading = ""
        if entry.call_id in calls:
            heading = receipt(calls[entry.call_id], entry, "too large, so cut") + "\n"
        return entry.shortened_to(excerpt(entry, entry.text, sizes[id(entry)] - tokens.FRAMING, tokens.count, heading))

    return Step(step.said, list(map(cut, step.results)), list(map(cut, step.after)))


def _can_stay(entry: Entry, wire: Wire) -> bool:
    is_blank = entry.kind in _TEXT_KINDS and not entry.text.strip() and not entry.hidden_tokens
    if is_blank:
        return bool(wire.ties(entry).setting)
    return entry.kind != "sealed"


def _with_bound_reasoning(step: Step, staying: Iterable[Entry], wire: Wire) -> list[Entry]:
    """What is left of the model's turn. Reasoning that is bound to the next item stays or goes with it.

    Other thinking always goes.
    """
    staying_ids = set(map(id, staying))
    said: list[Entry] = []
    next_item_stays = False
    lost_bound_reasoning = False
    for entry in reversed(step.said):
        if entry.kind != "thinking":
            next_item_stays = id(entry) in staying_ids
            if next_item_stays:
                said.append(entry)
        elif wire.binds_reasoning and next_item_stays:
            said.append(entry)
        elif wire.binds_reasoning:
            lost_bound_reasoning = True
    said.reverse()
    if lost_bound_reasoning:
        return list(map(wire.alone, said))
    return said


def _can_cut(entry: Entry, wire: Wire) -> bool:
    return entry.kind in _CUTTABLE_KINDS and wire.can_shorten(entry)


def _least_size(entries: Iterable[Entry], wire: Wire) -> int:
    size = 0
    for entry in entries:
        if _can_cut(entry, wire):
            size += min(tokens.cost(entry), _LEAST_EXCERPT)
        else:
            size += tokens.cost(entry)
    return size


def _what_crowds(step: Step, room: int, running: Collection[str], wire: Wire) -> list[Entry]:
    """The largest groups, as many as have to leave for the rest to have room for excerpts."""
    size, least_size = tokens.total(step), _least_size(step, wire)
    groups = sorted(_optional_groups(step, running, wire), key=lambda group: -_least_size(group, wire))
    leaving = []
    for group in groups:
        if size <= room or least_size <= room * _MOST_CROWDED:
            break
        leaving += group
        size -= tokens.total(group)
        least_size -= _least_size(group, wire)
    return leaving


def _optional_groups(step: Step, running: Collection[str], wire: Wire) -> list[list[Entry]]:
    """The groups that can leave together: a text, a call with its result, or the blocks of a run."""
    staying = set(map(id, must_stay(step, running, wire)))
    has_references = any(entry.is_reference for entry in step.said)
    if has_references:
        # Nothing tells which of its results and items belong to which reference.
        staying.update(map(id, [*step.said, *step.results]))
    groups: dict[object, list[Entry]] = {}
    reasoning: list[Entry] = []
    for entry in step:
        if entry.kind == "thinking":
            reasoning.append(entry)
            continue
        if entry.kind != "user" and not entry.is_system and id(entry) not in staying:
            ties = wire.ties(entry)
            group = ties.starts or ties.ends or entry.call_id or id(entry)
            groups.setdefault(group, []).extend([*reasoning, entry])
        reasoning = []
    return list(groups.values())


def _allowed_sizes(step: Step, room: int, wire: Wire) -> dict[int, int]:
    """The user's text first. Then small results stay whole and the large ones share what is left."""
    cuttable = [entry for entry in step if _can_cut(entry, wire)]
    room -= tokens.total(step) - tokens.total(cuttable)
    cuttable.sort(key=lambda entry: (entry.kind != "user", tokens.cost(entry)))
    sizes = {}
    least_of_the_rest = _least_size(cuttable, wire)
    for index, entry in enumerate(cuttable):
        size = tokens.cost(entry)
        least_of_the_rest -= _least_size([entry], wire)
        is_whole_request = entry.kind == "user" and size <= room - least_of_the_rest
        if not is_whole_request:
            size = min(size, room // (len(cuttable) - index))
        sizes[id(entry)] = size
        room -= size
    return sizes
