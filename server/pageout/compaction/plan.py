"""`mode: auto`: system prompt, checkpoint, working set and active window, under a hard budget."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from pageout.compaction.checkpoint import Checkpoint
from pageout.compaction.checkpoint.names import add_names
from pageout.compaction.checkpoint.sections import Section, StoryShare, story_room
from pageout.compaction.outcome import Plan
from pageout.compaction.past import Past
from pageout.compaction.window import Window
from pageout.compaction.window.system_messages import SystemMessages, with_system
from pageout.compaction.working_set.pairs import Pair, Pairs, in_order
from pageout.compaction.working_set.passages import Cutter, Passage
from pageout.compaction.working_set.selection import WorkingSet
from pageout.compaction.working_set.sources import likeliest_sources
from pageout.compaction.working_set.spans import telling_lines
from pageout.compaction.working_set.topics import Topics
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import steps_of
from pageout.protocols import Wire
from pageout.redaction.placeholders import Revealer

_ATTEMPTS = 6
_RETRY_MARGIN = 4
# Every later call pays for what is kept, so the end of the budget has to be earned.
_UNFILLED_SHARE = 0.02
_SPARE_SHARE, _MOST_SPARE_TOKENS = 0.25, 2_500
# The window takes in older steps only while this much is left for the working set.
_SHARE_AFTER_WINDOW = 0.15
# An unread step that has to be cut gets this much before the story, and up to the second share after it.
_CUT_STEP_SHARES = 0.25, 0.5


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


def make_plan(given: PlanInput) -> Plan:
    """Sizes are summed line by line, which can be off by a few tokens, so the result is counted as a whole."""
    room = given.budget
    for attempt in range(_ATTEMPTS):
        plan = Planner(given, room).plan()
        excess = tokens.total(plan.entries) - given.budget
        if plan.status == "cannot_fit" or excess <= 0:
            return plan
        room -= (excess + _RETRY_MARGIN) * 2**attempt
    return _cannot_fit(given, "what must stay")


def _cannot_fit(given: PlanInput, what: str) -> Plan:
    reason = f"the budget, less reserve_tokens, leaves {max(given.budget, 0):,} tokens: too few for {what}"
    return Plan("cannot_fit", [], reason)


class Planner:
    """Each part claims its room in turn, most important first."""

    def __init__(self, given: PlanInput, room: int) -> None:
        self._given = given
        self._past = given.past
        self._system = SystemMessages(given.entries, given.wire, given.budget)
        steps = steps_of(self._system.history)
        self._pairs = Pairs(steps, given.past, given.wire, given.reveal)
        self._window = Window(steps, given.keep_steps, given.wire)
        # The API ignores whatever precedes a compaction block of its own.
        sealed = [given.wire.alone(entry) for entry in given.entries if entry.kind == "sealed"]
        self._front = [*given.preamble, *self._system.leading, *sealed]
        self._fixed_size = tokens.total([*self._front, *self._system_outside_window()])
        room -= self._fixed_size + tokens.FRAMING
        self._shown = self._window.numbers
        self._checkpoint = Checkpoint(given.past, room, tokens.count, given.reveal, self._shown)
        self._allocator = self._checkpoint.allocator
        self._spare_room = min(int(room * _SPARE_SHARE), _MOST_SPARE_TOKENS)
        self._kept: list[Pair] = []
        self.passages: list[Passage] = []
        self.visible_lines: set[str] = set()
        """The lines that were shown before any passage was chosen."""

    def plan(self) -> Plan:
        given, allocator, window = self._given, self._allocator, self._window
        if allocator.room < 0:
            return _cannot_fit(given, f"a checkpoint and the system messages ({self._fixed_size:,} tokens)")
        if window.least_size > allocator.room:
            return _cannot_fit(given, f"{window.what_must_stay} ({window.least_size:,} tokens)")

        unread = window.first_claim(allocator, given.budget)
        with allocator.holding(unread):
            if not self._checkpoint.add_task():
                return _cannot_fit(given, "the user's pinned rules")
            self._keep_images_of_request()

        least, most = (max(unread, int(allocator.total * share)) for share in _CUT_STEP_SHARES)
        unread = min(tokens.total(window), allocator.room, least)
        with allocator.holding(unread):
            self._checkpoint.add_story(story_room(allocator.total), given.keep)
        window.fit_newest(allocator, self._past, max(unread, min(allocator.room, most)))
        self._keep_required_pairs()
        window.keep_settings(allocator)
        self._checkpoint.leave_out("Older system reminders", [entry.number for entry in self._system.older_reminders])
        self._kept = window.widen(allocator, self._kept, int(allocator.total * _SHARE_AFTER_WINDOW))

        self._checkpoint.add_files_read()
        names_room = int(given.budget * Section.NAMES.share)
        with allocator.holding(names_room):
            self._checkpoint.fill_story(story_room(allocator.total))
        unfilled = int(allocator.total * _UNFILLED_SHARE)
        if given.keep_steps:
            self._add_working_set(names_room + unfilled)
        add_names(allocator, self._past.ledger, self.passages, self._visible_text(), min(allocator.room, names_room))
        return self._finish()

    def _keep_images_of_request(self) -> None:
        reserve = self._allocator.reserve_after(StoryShare.IMAGES)
        for number in self._checkpoint.images_of_request():
            for pair in self._pairs.whole([number]):
                self._keep(pair, reserve)

    def _keep_required_pairs(self) -> None:
        """Calls that still run, loaded tools and uploads, and what the caller asked to keep."""
        self._pairs.used_ids = {entry.call_id for entry in self._window if entry.kind == "call"}
        required = self._pairs.still_open(self._window, self._allocator.room)
        required += self._pairs.with_settings(self._shown)
        taken = {pair[-1].number for pair in required}
        required += self._pairs.whole(set(self._given.keep) - self._shown - taken)
        too_large = [pair[-1].number for pair in required if not self._keep(pair, 0)]
        self._checkpoint.leave_out("To be kept whole, but too large", too_large)

    def _keep(self, pair: Pair, reserve: int) -> bool:
        size = tokens.total(pair)
        if size > self._allocator.room - reserve:
            return False
        self._allocator.room -= size
        self._kept.append(pair)
        self._shown.update(entry.number for entry in pair)
        return True

    def _add_working_set(self, reserve: int) -> None:
        self._pairs.used_ids = {entry.call_id for entry in chain(self._window, *self._kept)}
        topics = Topics(self._past, self._given.focus)
        sources = likeliest_sources(self._past, self._shown, self._given.budget, topics)
        self.passages = Cutter(self._past, topics).passages(sources)
        self.visible_lines = telling_lines(self._visible_text())
        working_set = WorkingSet(self._checkpoint.story, self._past, self._pairs)
        chosen = working_set.choose(self.passages, set(self.visible_lines), reserve, self._spare_room)
        self._kept += chosen
        self._shown.update(pair[-1].number for pair in chosen)

    def _visible_text(self) -> str:
        # A preview has no narrative yet, and must plan the same.
        texts = [line.text for line in self._allocator.lines() if line.section is not Section.NARRATIVE]
        texts += [entry.text for entry in chain(self._window, *self._kept)]
        return "\n".join(texts)

    def _system_outside_window(self) -> list[Entry]:
        inside = set(map(id, self._window))
        return [entry for entry in self._system.later if id(entry) not in inside]

    def _finish(self) -> Plan:
        given = self._given
        checkpoint = Entry("user", "user", tokens.joined(self._checkpoint.finish(self._spare_room)))
        window = self._window.entries(may_end_with_text=any(entry.by_model for entry in given.entries[-1:]))
        working_set = in_order(self._kept, given.wire)
        return Plan(
            "compacted",
            [*self._front, checkpoint, *with_system(self._system_outside_window(), working_set + window)],
            checkpoint=checkpoint,
            checkpoint_on_disk=given.reveal.conceal(checkpoint.text),
            window=self._window.own_entries(window),
            quoted={line.entry for line in self._allocator.lines() if line.entry},
        )
