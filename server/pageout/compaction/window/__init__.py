"""The active window: the newest steps, whole as far as the room allows."""

from collections.abc import Iterator
from itertools import chain

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.excerpts import one_line
from pageout.compaction.past import Past
from pageout.compaction.window.step_cutting import cut_to_fit, make_valid, only_calls_in_flight
from pageout.compaction.working_set.pairs import Pair
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step, as_turns
from pageout.protocols import Wire

_MOST_OF_THE_ROOM = 0.75
_SHARE_OF_A_CUT_STEP = 1 / 6
_LEAVERS_NAMED = 20
_LEAVER_CHARS = 200


class Window:
    def __init__(self, steps: list[Step], keep_steps: int, wire: Wire) -> None:
        self._wire = wire
        self._earlier = steps[max(len(steps) - keep_steps, 1) : -1]
        if len(steps) == 1:
            # The model has not spoken yet, so the checkpoint holds the user's text and only attachments remain.
            newest = Step(after=[entry for entry in steps[0].after if entry.kind == "other"])
        else:
            newest = make_valid(steps[-1], wire)
        in_flight = only_calls_in_flight(newest, wire)
        self._steps = [newest if keep_steps else in_flight]
        self.numbers = {entry.number for entry in self._steps[0]}
        self.least_size = tokens.total(in_flight)

    def __iter__(self) -> Iterator[Entry]:
        return chain(*self._steps)

    def first_claim(self, allocator: Allocator, budget: int) -> int:
        """What the unread step gets even before a long request: all of it, if its text fits half the budget."""
        newest = self._steps[-1]
        most = int(allocator.room * _MOST_OF_THE_ROOM)
        claim = tokens.total(newest)
        text_size = sum(tokens.FRAMING + tokens.count(entry.text) for entry in newest if entry.kind != "other")
        if text_size > budget // 2 or claim > most:
            claim = min(claim, int(allocator.total * _SHARE_OF_A_CUT_STEP))
        request_size = tokens.total(entry for entry in newest.after if entry.kind in ("user", "system"))
        return max(claim, self.least_size, min(request_size, most))

    def fit_newest(self, allocator: Allocator, past: Past, size_if_cut: int) -> None:
        """It stays whole if there is room."""
        whole = self._steps[-1]
        if tokens.total(whole) > max(size_if_cut, allocator.room):
            self._steps = [cut_to_fit(whole, size_if_cut, self._wire)]
        allocator.room -= tokens.total(self)
        self._name_leavers(whole, allocator, past)

    def _name_leavers(self, whole: Step, allocator: Allocator, past: Past) -> None:
        stayed = {entry.number for entry in self}
        tools = {entry.call_id: entry.tool for entry in whole.said if entry.kind == "call"}
        left = [
            entry.number for entry in whole if entry.number not in stayed and entry.kind not in ("call", "thinking")
        ]
        for number, entry in past.load(left[:_LEAVERS_NAMED]).items():
            what = f"{entry.kind} block"
            if entry.kind == "result":
                what = f"{tools.get(entry.call_id)} call, tool output"
            allocator.put(Section.UNREAD, number, f"- [po:{number}] {what}: {one_line(entry.text, _LEAVER_CHARS)}")

    def widen(self, allocator: Allocator, pairs: list[Pair], reserve: int) -> list[Pair]:
        """Take in earlier steps. What they hold leaves the checkpoint and `pairs`, of which the rest is returned."""
        for step in reversed(self._earlier):
            step = make_valid(step, self._wire)
            numbers = {entry.number for entry in step}
            inside = [pair for pair in pairs if pair[-1].number in numbers]
            size = tokens.total(entry for entry in step if entry.kind != "system") - tokens.total(chain(*inside))
            quoting = allocator.quoting(numbers)
            if allocator.room + sum(line.size for line in quoting) - size < reserve:
                break
            allocator.release(quoting)
            allocator.room -= size
            pairs = [pair for pair in pairs if pair not in inside]
            self.numbers.update(numbers)
            self._steps.insert(0, step)
        return pairs

    def entries(self, may_end_with_text: bool) -> list[Entry]:
        opened: set[str] = set()
        entries = []
        for entry in chain(*map(as_turns, self._steps)):
            # A server-side tool's result may come a turn after its call, and cannot stay without it.
            if not entry.needs_server_call:
                opened.add(entry.call_id)
            if entry.call_id in opened:
                entries.append(entry)
        # Where the newest results had to leave, the text before them would read as a reply to be continued.
        while not may_end_with_text and entries and entries[-1].by_model and entries[-1].kind != "call":
            entries.pop()
        return entries
