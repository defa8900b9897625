"""The active window: the newest steps, whole as far as the room allows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.excerpts import one_line
from pageout.compaction.past import Past
from pageout.compaction.window.runs import Run, Runs
from pageout.compaction.window.step_cutting import cut_to_fit, make_valid, must_stay, only, without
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
    """The newest steps, after the starts of any runs that they go on with."""

    def __init__(self, steps: list[Step], keep_steps: int, wire: Wire) -> None:
        self._wire = wire
        self._history = steps
        self._runs = Runs(steps, wire)
        self._keep_steps = keep_steps
        replayed = self._runs.first_replayed_step()
        self._can_cut = replayed is None
        self._first = len(steps) - 1
        """The index of its oldest step."""
        if replayed is not None:
            self._first = replayed
        self._steps = list(map(self._valid_step, range(self._first, len(steps))))
        self._carried = self._runs.needed_by(self._first)
        """Runs that started before its oldest step."""
        self._with_outcome: set[Run] = set()
        """Those of them that ended there too."""

        newest = self._steps[-1]
        least = only(newest, newest.in_flight(), wire)
        if not keep_steps and not self._runs.running:
            self._steps, self._carried = [Step(least)], []
        elif self._runs.running:
            least = [*self._carried_entries(), *only(newest, must_stay(newest, self._runs.running, wire), wire)]
        self.least_size = tokens.total(least)
        if not self._can_cut:
            self.least_size = tokens.total(self)
        self.numbers = {entry.number for entry in self}

    @property
    def what_must_stay(self) -> str:
        """What `least_size` is the size of."""
        if self._can_cut:
            return "a call that still waits for its result"
        return "a program that still runs, with its calls"

    def __iter__(self) -> Iterator[Entry]:
        return chain(self._carried_entries(), *self._steps)

    def _valid_step(self, index: int) -> Step:
        step = self._history[index]
        if len(self._history) == 1:
            # The model has not spoken yet, so the checkpoint holds the user's text and only attachments remain.
            return Step(after=[entry for entry in step.after if entry.kind == "other" and not entry.is_system])
        is_newest = index == len(self._history) - 1
        return make_valid(step, self._wire, may_await_results=is_newest and not step.after)

    def _carried_entries(self) -> list[Entry]:
        entries = []
        for run in sorted(self._carried, key=lambda run: run.start.number):
            entries += self._entries_of(run)
        return entries

    def _entries_of(self, run: Run) -> list[Entry]:
        """What stands for a run that started before the window."""
        entries = only(self._history[run.first_step], [run.start], self._wire)
        if run.end and run in self._with_outcome and run.last_step < self._first:
            entries += only(self._history[run.last_step], [run.end], self._wire)
        return list(map(self._wire.without_cache_mark, entries))

    def first_claim(self, allocator: Allocator, budget: int) -> int:
        """What the unread step gets even before a long request: all of it, if its text fits half the budget."""
        newest = self._steps[-1]
        most = int(allocator.room * _MOST_OF_THE_ROOM)
        claim = tokens.total(self)
        text_size = sum(tokens.FRAMING + tokens.count(entry.text) for entry in newest if entry.kind != "other")
        if text_size > budget // 2 or claim > most:
            claim = min(claim, int(allocator.total * _SHARE_OF_A_CUT_STEP))
        request_size = tokens.total(entry for entry in newest.after if entry.kind in ("user", "system"))
        return max(claim, self.least_size, min(request_size, most))

    def fit_newest(self, allocator: Allocator, past: Past, size_if_cut: int) -> None:
        """It stays whole if there is room."""
        whole = self._steps[-1]
        if self._can_cut and tokens.total(self) > max(size_if_cut, allocator.room):
            room = size_if_cut - tokens.total(self._carried_entries())
            self._steps = [cut_to_fit(whole, room, self._runs.running, self._wire)]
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

    def keep_settings(self, allocator: Allocator) -> None:
        """Take in the earlier runs that set something, such as the provider's own searches for tools."""
        for run in self._runs.with_settings():
            is_in_models_turn = run.end is not None and run.end.by_model
            if not self._keep_steps or not is_in_models_turn or run.last_step >= self._first:
                continue
            self._with_outcome.add(run)
            entries = self._entries_of(run)
            if tokens.total(entries) <= allocator.room:
                allocator.room -= tokens.total(entries)
                self._carried.append(run)
                self.numbers.update(entry.number for entry in entries)

    def widen(self, allocator: Allocator, pairs: list[Pair], reserve: int) -> list[Pair]:
        """Take in earlier steps. What they hold leaves the checkpoint and `pairs`, of which the rest is returned."""
        oldest = max(len(self._history) - self._keep_steps, 1)
        while self._first > oldest:
            before = self._first, self._steps, self._carried
            carried_size = tokens.total(self._carried_entries())
            self._take_in_a_step()
            numbers = {entry.number for entry in self._steps[0]}
            inside = [pair for pair in pairs if pair[-1].number in numbers]
            # System messages have their room wherever they stand.
            size = tokens.total(entry for entry in self._steps[0] if not entry.is_system)
            size += tokens.total(self._carried_entries()) - carried_size - tokens.total(chain(*inside))
            quoting = allocator.quoting(numbers)
            if allocator.room + sum(line.size for line in quoting) - size < reserve:
                self._first, self._steps, self._carried = before
                break
            allocator.release(quoting)
            allocator.room -= size
            pairs = [pair for pair in pairs if pair not in inside]
            self.numbers.update(numbers)
        return pairs

    def _take_in_a_step(self) -> None:
        self._first -= 1
        self._steps = [self._valid_step(self._first), *self._steps]
        runs = dict.fromkeys([*self._carried, *self._runs.needed_by(self._first)])
        self._carried = [run for run in runs if run.first_step < self._first]

    def entries(self, may_end_with_text: bool) -> list[Entry]:
        first, *rest = self._steps
        steps = [Step(_as_one_message(self._carried_entries(), first.said), first.results, first.after), *rest]
        changes = self._runs.mend(chain(*steps))
        entries = []
        for step in steps:
            entries += as_turns(self._changed(step, changes))
        # Where the newest results had to leave, the text before them would read as a reply to be continued.
        while not may_end_with_text and entries and entries[-1].by_model and entries[-1].kind != "call":
            entries.pop()
        return entries

    def own_entries(self, entries: list[Entry]) -> list[Entry]:
        """Those of `entries` that are not from before its oldest step."""
        carried = {entry.number for entry in self._carried_entries()}
        return [entry for entry in entries if entry.number not in carried]

    def _changed(self, step: Step, changes: dict[int, Entry | None]) -> Step:
        if not changes:
            return step
        leaving = [entry for entry in step if changes.get(id(entry), entry) is None]

        def changed(entries: list[Entry]) -> list[Entry]:
            return [changes.get(id(entry)) or entry for entry in entries]

        return without(Step(changed(step.said), changed(step.results), changed(step.after)), leaving, self._wire)


def _as_one_message(carried: list[Entry], said: list[Entry]) -> list[Entry]:
    if not carried:
        return said
    first, *rest = carried
    joined = [replace(first, opens=True)]
    for entry in [*rest, *said[:1]]:
        joined.append(replace(entry, opens=False))
    return joined + said[1:]
