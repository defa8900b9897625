"""The active window: the newest steps, whole as far as the room allows."""

from collections.abc import Iterator
from itertools import chain

from pageout.compaction.checkpoint import turns as words
from pageout.compaction.checkpoint.allocator import Sheet
from pageout.compaction.excerpts import one_line
from pageout.compaction.past import Past
from pageout.compaction.window import step_cutting as fitting
from pageout.compaction.window.step_cutting import FormatRules
from pageout.compaction.working_set.selection import Pair
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step, as_turns

_LEAVERS_NAMED = 20


class Window:
    def __init__(self, steps: list[Step], keep_steps: int, rules: FormatRules) -> None:
        self.rules = rules
        self.earlier = steps[max(len(steps) - keep_steps, 1) : -1]
        if len(steps) == 1:
            # The model has not spoken yet, so the checkpoint holds the user's text and only attachments remain.
            newest = Step(after=[entry for entry in steps[0].after if entry.kind == "other" and keep_steps])
        else:
            newest = fitting.legal(steps[-1], rules)
        self.steps = [newest if keep_steps else fitting.in_flight(newest, rules)]
        self.numbers = {entry.number for entry in self.steps[0]}
        self.least = tokens.total(fitting.in_flight(newest, rules))

    def __iter__(self) -> Iterator[Entry]:
        return chain(*self.steps)

    def first_claim(self, sheet: Sheet, budget: int) -> int:
        """What the unread step gets even before a long request: all of it, if its text fits half the budget."""
        newest, most = self.steps[-1], sheet.room * 3 // 4
        size = tokens.total(newest)
        text = sum(tokens.FRAMING + tokens.count(entry.text) for entry in newest if entry.kind != "other")
        claim = size if text <= budget // 2 and size <= most else min(size, sheet.total // 6)
        request = tokens.total(entry for entry in newest.after if entry.kind in ("user", "system"))
        return max(claim, self.least, min(request, most))

    def fit_newest(self, sheet: Sheet, memory: Past, held: int, floor: int) -> None:
        """It has `held` for sure, and stays whole if what else it needs is there above `floor`."""
        whole = self.steps[-1]
        if tokens.total(whole) > max(held, sheet.room - floor):
            self.steps = [fitting.fitted(whole, held, self.rules)]
        sheet.room -= tokens.total(self)
        stayed = {entry.number for entry in self}
        tools = {entry.call_id: entry.tool for entry in whole.said if entry.kind == "call"}
        left = [e.number for e in whole if e.number not in stayed and e.kind not in ("call", "thinking")]
        for number, entry in memory.load(left[:_LEAVERS_NAMED]).items():
            what = f"{tools.get(entry.call_id)} call, tool output" if entry.kind == "result" else f"{entry.kind} block"
            sheet.put("unread", number, f"- [po:{number}] {what}: {one_line(entry.text, 200)}")

    def widen(self, sheet: Sheet, pairs: list[Pair], floor: int) -> list[Pair]:
        """Take in earlier steps. What they hold leaves the checkpoint and `pairs`, of which the rest is returned."""
        for step in (fitting.legal(step, self.rules) for step in reversed(self.earlier)):
            numbers = [entry.number for entry in step]
            inside = [pair for pair in pairs if pair[-1].number in numbers]
            size = tokens.total(entry for entry in step if entry.kind != "system") - tokens.total(chain(*inside))
            if sheet.room + sheet.size_of(words.SECTIONS, numbers) - size < floor:
                break
            sheet.release(words.SECTIONS, numbers)
            sheet.room -= size
            pairs = [pair for pair in pairs if pair not in inside]
            self.numbers.update(numbers)
            self.steps.insert(0, step)
        return pairs

    def entries(self, may_end_with_text: bool) -> list[Entry]:
        opened: set[str] = set()
        entries = []
        for entry in chain(*map(as_turns, self.steps)):
            # A server-side tool's result may come a turn after its call, and cannot stay without it.
            if not (entry.kind == "other" and isinstance(entry.block, dict) and "tool_use_id" in entry.block):
                opened.add(entry.call_id)
            if entry.call_id in opened:
                entries.append(entry)
        # Where the newest results had to leave, the text before them would read as a reply to be continued.
        while not may_end_with_text and entries and entries[-1].by_model and entries[-1].kind != "call":
            entries.pop()
        return entries
