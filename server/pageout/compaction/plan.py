"""`mode: auto`: system prompt, checkpoint, working set and active window, under a hard budget."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile

from pageout.compaction.checkpoint import Checkpoint
from pageout.compaction.checkpoint import names as recent_names
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.outcome import Plan
from pageout.compaction.past import Past
from pageout.compaction.window import Window
from pageout.compaction.working_set.pairs import Pair, Pairs, in_order
from pageout.compaction.working_set.passages import Cutter, Passage, sources_of, telling_lines
from pageout.compaction.working_set.selection import WorkingSet
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import steps_of
from pageout.heuristics.stop_words import STOP_WORDS
from pageout.protocols import Wire
from pageout.redaction.placeholders import Revealer

_ATTEMPTS = 6
# The last passages are the least likely to be needed, and every later call pays for them.
_UNFILLED = 250


@dataclass
class PlanInput:
    entries: list[Entry]
    """The live history, without its old checkpoint."""
    past: Past
    wire: Wire
    reveal: Revealer
    budget: int
    keep_steps: int
    keep: Collection[int] = ()
    focus: str = ""
    preamble: Sequence[Entry] = ()
    """What the caller put before the old checkpoint. It stays there."""


def make_plan(order: PlanInput) -> Plan:
    """Sizes are summed line by line, which can be off by a few tokens, so the result is counted as a whole."""
    room = order.budget
    for attempt in range(_ATTEMPTS):
        plan = Planner(order, room).plan()
        excess = tokens.total(plan.entries) - order.budget
        if plan.status == "cannot_fit" or excess <= 0:
            return plan
        room -= (excess + 4) * 2**attempt
    return _cannot_fit(order, "what must stay")


def _cannot_fit(order: PlanInput, what: str) -> Plan:
    return Plan(
        "cannot_fit", [], f"the budget, less reserve_tokens, leaves {max(order.budget, 0):,} tokens: too few for {what}"
    )


class Planner:
    """Each part claims its room in turn, most important first."""

    def __init__(self, order: PlanInput, room: int) -> None:
        self.order, self.past = order, order.past
        steps = steps_of(order.entries)
        self.pairs = Pairs(steps, order.past, order.wire, order.reveal)
        self.window = Window(steps, order.keep_steps, order.wire)
        leading = list(takewhile(lambda entry: entry.kind == "system", order.entries))
        # The API ignores whatever precedes a compaction block of its own.
        sealed = [order.wire.alone(entry) for entry in order.entries if entry.kind == "sealed"]
        self.front = [*order.preamble, *leading, *sealed]
        self.system = [entry for entry in order.entries[len(leading) :] if entry.kind == "system"]
        self.fixed = tokens.total([*self.front, *self._system_outside_window()])
        room -= self.fixed + tokens.FRAMING
        self.checkpoint = Checkpoint(order.past, room, tokens.count, order.reveal, self.window.numbers)
        self.allocator = self.checkpoint.allocator
        self.names_room = int(order.budget * Section.NAMES.share)
        self.kept: list[Pair] = []
        self.passages: list[Passage] = []
        self.visible: set[str] = set()
        """The lines that were shown before any passage was chosen."""

    def plan(self) -> Plan:
        order, allocator, window = self.order, self.allocator, self.window
        if allocator.room < 0:
            return _cannot_fit(order, f"a checkpoint and the system messages ({self.fixed:,} tokens)")
        if window.least_size > allocator.room:
            return _cannot_fit(order, f"a call that still waits for its result ({window.least_size:,} tokens)")
        unread = window.first_claim(allocator, order.budget)
        with allocator.holding(unread):
            if not self.checkpoint.add_rules_and_request():
                return _cannot_fit(order, "the user's pinned rules")
        unread = min(tokens.total(window), allocator.room, max(unread, allocator.total // 2))
        with allocator.holding(unread):
            self.checkpoint.add_words_and_progress(order.keep)
            reserve = min(self.names_room, max(allocator.room, 0)) // 2
        window.fit_newest(allocator, self.past, unread, reserve)
        self._add_required_pairs()
        self.kept = window.widen(allocator, self.kept, reserve)
        self._add_working_set()
        names_room = min(allocator.room, self.names_room)
        recent_names.add_names(allocator, self.past.ledger, self.passages, self._visible_text(), names_room)
        return self._finished()

    def _add_required_pairs(self) -> None:
        """Calls that still run, and what the caller asked to keep."""
        self.pairs.used_ids = {entry.call_id for entry in self.window if entry.kind == "call"}
        for pair in self.pairs.still_open(self.window) + self.pairs.whole(set(self.order.keep) - self.window.numbers):
            if tokens.total(pair) <= self.allocator.room:
                self.allocator.room -= tokens.total(pair)
                self.kept.append(pair)
            else:
                self.checkpoint.left_out.append(f"- po:{pair[-1].number}, which was to be kept whole.")

    def _add_working_set(self) -> None:
        allocator, shown = self.allocator, self.window.numbers
        shown.update(entry.number for entry in chain(*self.kept))
        self.pairs.used_ids = {entry.call_id for entry in chain(self.window, *self.kept)}
        names_room = min(self.names_room, max(allocator.room, 0))
        with allocator.holding(names_room):
            self.checkpoint.add_activity(Section.COMMANDS.share, Section.FILES_READ.share)
        if self.order.keep_steps:
            focus = {
                word for word in re.findall(r"[\w./-]{4,}", self.order.focus.lower()[:500]) if word not in STOP_WORDS
            }
            sources = sources_of(self.past, shown, self.order.budget, focus)
            self.passages = Cutter(self.past, focus).passages(sources)
            self.visible = telling_lines(self._visible_text())
            working_set = WorkingSet(allocator, self.past, self.pairs.for_excerpt)
            working_set.choose(self.passages, set(self.visible), names_room + min(_UNFILLED, allocator.total // 25))
            self.kept += working_set.pairs()

    def _visible_text(self) -> str:
        # A preview has no narrative yet, and must plan the same.
        written = (line.text for line in self.allocator.lines() if line.section is not Section.NARRATIVE)
        return "\n".join([*written, *(entry.text for entry in chain(self.window, *self.kept))])

    def _system_outside_window(self) -> list[Entry]:
        inside = set(map(id, self.window))
        return [entry for entry in self.system if id(entry) not in inside]

    def _finished(self) -> Plan:
        checkpoint = Entry("user", "user", self.checkpoint.finish())
        recent = self.window.entries(may_end_with_text=any(entry.by_model for entry in self.order.entries[-1:]))
        entries = [
            *self.front,
            checkpoint,
            *self._system_outside_window(),
            *in_order(self.kept, self.order.wire),
            *recent,
        ]
        on_disk = self.order.reveal.conceal(checkpoint.text)
        quoted = {line.entry for line in self.allocator.lines() if line.entry}
        return Plan("compacted", entries, "", checkpoint, on_disk, recent, quoted)
