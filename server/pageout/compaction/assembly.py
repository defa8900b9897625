"""`mode: auto`: system prompt, checkpoint, working set and active window, under a hard budget."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from pageout.compaction import pairs, recent_names, window, words
from pageout.compaction.checkpoint import Checkpoint
from pageout.compaction.excerpts import one_line
from pageout.compaction.memory import Memory
from pageout.compaction.passages import Cutter, Passage, sources_of, telling_lines
from pageout.compaction.plan import Plan
from pageout.compaction.window import FormatRules
from pageout.compaction.working_set import Pair, WorkingSet
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.secrets import Revealer
from pageout.conversation.steps import Step, as_turns, steps_of

_ATTEMPTS = 6
# The last passages are the least likely to be needed, and every later call pays for them.
_UNFILLED = 250


@dataclass
class Order:
    entries: list[Entry]
    """The live history, without its old checkpoint."""
    memory: Memory
    rules: FormatRules
    reveal: Revealer
    budget: int
    keep_steps: int
    keep: Collection[int] = ()
    focus: str = ""


def assemble(order: Order) -> Plan:
    """Sizes are summed line by line, which can be off by a few tokens, so the result is counted as a whole."""
    room = order.budget
    for attempt in range(_ATTEMPTS):
        plan = Assembly(order, room).plan()
        excess = tokens.total(plan.entries) - order.budget
        if plan.status == "cannot_fit" or excess <= 0:
            return plan
        room -= (excess + 4) * 2**attempt
    return _cannot_fit(order, "what must stay")


def _cannot_fit(order: Order, what: str) -> Plan:
    return Plan("cannot_fit", [], f"a budget of {order.budget:,} tokens cannot hold {what}")


class Assembly:
    def __init__(self, order: Order, room: int) -> None:
        self.order, self.memory, self.rules = order, order.memory, order.rules
        self.room = room
        self.steps = steps_of(order.entries)
        self.pairs = pairs.Pairs(self.steps, order.memory, order.rules, order.reveal)
        self.window: list[Step] = []
        self.shown: set[int] = set()

    def plan(self) -> Plan:
        order = self.order
        front = self._front()
        newest = self._newest_step()
        system = [e for step in self.steps for e in step.after if e.kind == "system" and not any(e is f for f in front)]
        self.shown |= {entry.number for entry in newest}
        fixed = tokens.total([*front, *(e for e in system if not any(e is kept for kept in newest))]) + tokens.FRAMING
        self.checkpoint = Checkpoint(self.memory, self.room - fixed, tokens.count, order.reveal, self.shown)
        self.sheet = sheet = self.checkpoint.sheet
        if sheet.room < 0:
            return _cannot_fit(order, f"the system messages ({fixed - tokens.FRAMING:,} tokens) and a checkpoint")
        least = tokens.total(window.in_flight(newest, self.rules))
        if least > sheet.room:
            return _cannot_fit(order, f"a call that still waits for its result ({least:,} tokens)")
        held = self._claim_essentials(newest, least)
        if held is None:
            return _cannot_fit(order, "the user's pinned rules")
        self.checkpoint.add_words_and_progress(order.keep)
        names_room = min(int(order.budget * recent_names.SHARE), max(sheet.room, 0))
        self._claim_window(newest, held, names_room // 2)
        kept = self._claim_working_set(min(names_room, max(sheet.room, 0)))
        return self._finished(front, system, kept)

    def _front(self) -> list[Entry]:
        """Leading system messages, then any compaction block of the provider's, which must precede the rest."""
        leading = []
        for entry in self.order.entries:
            if entry.kind != "system":
                break
            leading.append(entry)
        return leading + [self.rules.alone(entry) for entry in self.order.entries if entry.kind == "sealed"]

    def _newest_step(self) -> Step:
        if len(self.steps) == 1:
            # Nothing was said yet, so the checkpoint holds the user's text; only their attachments remain.
            return Step(after=[e for e in self.steps[0].after if e.kind == "other" and self.order.keep_steps])
        newest = window.legal(self.steps[-1], self.rules)
        return newest if self.order.keep_steps else window.in_flight(newest, self.rules)

    def _claim_essentials(self, newest: Step, least: int) -> int | None:
        """Pins, the newest request, and room for the unread step: half the budget, or more for a request in it."""
        sheet, size = self.sheet, tokens.total(newest)
        asked = tokens.total(entry for entry in newest.after if entry.kind in ("user", "system"))
        half = (
            self.order.budget // 2
            + size
            - sum(tokens.FRAMING + tokens.count(entry.text) for entry in newest if entry.kind != "other")
        )
        wanted = size if size <= min(half, sheet.room * 3 // 4) else min(size, sheet.total // 6)
        wanted = max(wanted, least, min(asked, sheet.room * 3 // 4))
        sheet.room -= wanted
        if not self.checkpoint.add_rules_and_request(0):
            return None
        sheet.room += wanted
        held = min(size, sheet.room, max(wanted, sheet.total // 2))
        sheet.room -= held
        return held

    def _claim_window(self, newest: Step, held: int, floor: int) -> None:
        sheet = self.sheet
        sheet.room += held
        if tokens.total(newest) > max(held, sheet.room - floor):
            self._note_unread(newest, newest := window.fitted(newest, held, self.rules))
        sheet.room -= tokens.total(newest)
        self.window = [newest]
        self.open_pairs = self.pairs.still_open(newest) + self.pairs.whole(set(self.order.keep) - self.shown)
        self.open_pairs = [pair for pair in self.open_pairs if self._pay(pair, 0)]
        for step in reversed(self.steps[max(len(self.steps) - self.order.keep_steps, 1) : -1]):
            step = window.legal(step, self.rules)
            numbers = [entry.number for entry in step]
            paid = [pair for pair in self.open_pairs if pair[-1].number in numbers]
            refund = sheet.size_of(words.SECTIONS, numbers) + sum(map(tokens.total, paid))
            size = tokens.total(entry for entry in step if entry.kind != "system")
            if sheet.room + refund - size < floor:
                break
            sheet.release(words.SECTIONS, numbers)
            sheet.room += sum(map(tokens.total, paid)) - size
            self.open_pairs = [pair for pair in self.open_pairs if pair not in paid]
            self.shown.update(numbers)
            self.window.insert(0, step)

    def _pay(self, pair: Pair, floor: int) -> bool:
        if fits := self.sheet.room - tokens.total(pair) >= floor:
            self.sheet.room -= tokens.total(pair)
        return fits

    def _note_unread(self, whole: Step, fitted: Step) -> None:
        """Name what had to leave the unread step, with the start of each result."""
        stayed = {entry.number for entry in fitted}
        calls = {entry.call_id: entry for entry in whole.said if entry.kind == "call"}
        gone = [entry for entry in whole if entry.number not in stayed and entry.kind not in ("call", "thinking")]
        archived = self.memory.load(entry.number for entry in gone[:20])
        for entry in archived.values():
            what = (
                f"{calls[entry.call_id].tool} call, tool output"
                if entry.kind == "result" and entry.call_id in calls
                else f"{entry.kind} block"
            )
            self.sheet.put(
                "unread",
                entry.number,
                f"- [po:{entry.number}] {what}: {one_line(entry.text, 200)}",
                tokens.total(fitted),
            )

    def _claim_working_set(self, names_room: int) -> list[Pair]:
        sheet, memory = self.sheet, self.memory
        staying = [*chain(*self.window), *chain(*self.open_pairs)]
        self.shown.update(entry.number for entry in staying)
        self.pairs.used_ids = {entry.call_id for entry in staying}
        sheet.room -= names_room
        self.checkpoint.add_activity(0.04, 0.015)
        sheet.room += names_room
        working_set = WorkingSet(sheet, memory, self.pairs.of_source)
        self.passages: list[Passage] = []
        if self.order.keep_steps:
            edits = [use["call"] for use in memory.ledger.uses.values() if use["effect"] in ("edit", "write")]
            cutter = Cutter(memory, self.order.focus)
            self.passages = cutter.passages(
                sources_of(memory, self.shown, self.order.budget), memory.load(edits).values()
            )
            self.visible = telling_lines(self._visible_text(staying))
            working_set.choose(self.passages, set(self.visible), names_room + min(_UNFILLED, sheet.total // 25))
        kept = [*self.open_pairs, *working_set.pairs()]
        visible = self._visible_text([*staying, *(entry for pair in kept for entry in pair)])
        recent_names.add_names(
            sheet, memory.ledger, self.passages, visible, min(sheet.room, int(self.order.budget * recent_names.SHARE))
        )
        return kept

    def _visible_text(self, entries: list[Entry]) -> str:
        lines = (
            line.text
            for name, section in self.sheet.sections.items()
            if name != "narrative"
            for line in section.values()
        )
        return "\n".join([*lines, *(entry.text for entry in entries)])

    def _finished(self, front: list[Entry], system: list[Entry], kept: list[Pair]) -> Plan:
        text = self.checkpoint.finish()
        checkpoint = Entry("user", "user", text)
        recent = _without_stray_blocks([entry for step in self.window for entry in as_turns(step)])
        inside = {id(entry) for step in self.window for entry in step}
        carried = [entry for entry in system if id(entry) not in inside]
        # Where the newest results had to leave, the text before them would read as a reply to be continued.
        while recent and recent[-1].by_model and recent[-1].kind != "call" and not self.order.entries[-1].by_model:
            recent.pop()
        entries = [*front, checkpoint, *carried, *pairs.in_order(kept), *recent]
        return Plan("compacted", entries, "", checkpoint, self.order.reveal.conceal(text), recent)


def _without_stray_blocks(entries: list[Entry]) -> list[Entry]:
    """A server-side tool's result may come a turn after its call, and cannot stay without it."""
    opened: set[str] = set()
    kept = []
    for entry in entries:
        answers = entry.kind == "other" and isinstance(entry.block, dict) and "tool_use_id" in entry.block
        if not answers:
            opened.add(entry.call_id)
        if entry.call_id in opened:
            kept.append(entry)
    return kept
