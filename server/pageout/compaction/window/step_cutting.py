"""One step, made valid behind a changed prefix and cut to fit."""

from collections.abc import Iterable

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


def make_valid(step: Step, wire: Wire) -> Step:
    """Without blank blocks, provider compactions (which move to the front) and thinking that would be stale."""
    said = _with_bound_reasoning(step, filter(_can_stay, step.said), wire)
    return Step(said, step.results, list(filter(_can_stay, step.after)))


def only_calls_in_flight(step: Step, wire: Wire) -> Step:
    return Step(_with_bound_reasoning(step, step.in_flight(), wire))


def cut_to_fit(step: Step, room: int, wire: Wire) -> Step:
    """The newest step within `room`, as far as that can be done. Calls are whole or left out, never cut."""
    while tokens.total(step) > room and _least_size(step, wire) > room * _MOST_CROWDED:
        largest = _largest_optional_group(step, wire)
        if not largest:
            break
        step = _without(step, largest, wire)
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


def _can_stay(entry: Entry) -> bool:
    is_blank = entry.kind in _TEXT_KINDS and not entry.text.strip() and not entry.hidden_tokens
    return entry.kind != "sealed" and not is_blank


def _without(step: Step, leaving: list[Entry], wire: Wire) -> Step:
    gone = set(map(id, leaving))

    def staying(entries: list[Entry]) -> list[Entry]:
        return [entry for entry in entries if id(entry) not in gone]

    return Step(_with_bound_reasoning(step, staying(step.said), wire), staying(step.results), staying(step.after))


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


def _largest_optional_group(step: Step, wire: Wire) -> list[Entry]:
    """The largest group that can leave together: a text, a call with its result, or a server tool's blocks."""
    must_stay = {call.call_id for call in step.in_flight()}
    must_stay |= {result.call_id for result in step.results if result.still_running}
    groups: dict[object, list[Entry]] = {}
    reasoning: list[Entry] = []
    for entry in step:
        if entry.kind == "thinking":
            reasoning.append(entry)
            continue
        if entry.kind not in ("user", "system") and entry.call_id not in must_stay:
            groups.setdefault(entry.call_id or id(entry), []).extend([*reasoning, entry])
        reasoning = []
    return max(groups.values(), key=lambda group: _least_size(group, wire), default=[])


def _allowed_sizes(step: Step, room: int, wire: Wire) -> dict[int, int]:
    """The user's text first. Then small results stay whole and the large ones share what is left."""
    cuttable = [entry for entry in step if _can_cut(entry, wire)]
    room -= tokens.total(step) - tokens.total(cuttable)
    cuttable.sort(key=lambda entry: (entry.kind != "user", tokens.cost(entry)))
    sizes = {}
    for index, entry in enumerate(cuttable):
        size = tokens.cost(entry)
        is_whole_request = entry.kind == "user" and size <= room - _least_size(cuttable[index + 1 :], wire)
        if not is_whole_request:
            size = min(size, room // (len(cuttable) - index))
        sizes[id(entry)] = size
        room -= size
    return sizes
