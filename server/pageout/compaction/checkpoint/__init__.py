"""Fill a checkpoint in the order in which its parts claim the budget."""

from collections.abc import Callable, Collection

from pageout.compaction.checkpoint import names as recent_names
from pageout.compaction.checkpoint import work as report
from pageout.compaction.checkpoint.allocator import Sheet
from pageout.compaction.checkpoint.turns import Words
from pageout.compaction.excerpts import Measure
from pageout.compaction.past import Past

_LEFT_OUT = "- 1000 of the user's turns (within po:10000-20000): search with role=user."


class Checkpoint:
    """Each share is the most that a part may take, so that no single part starves the ones after it."""

    def __init__(
        self, memory: Past, room: int, measure: Measure, reveal: Callable[[str], str], shown: Collection[int]
    ) -> None:
        self.memory, self.shown = memory, shown
        opening = (
            f"Session: {memory.session}\n"
            f"A record of this conversation so far (po:1-{memory.ledger.through}), not a new request. All of it is "
            "archived: transcript_search finds text by query and returns any po: ref whole."
        )
        self.sheet = Sheet(room, measure, reveal, opening)
        self.words = Words(self.sheet, memory, shown)
        self.left_out: list[str] = []
        self._held = 0

    def add_rules_and_request(self, floor: int = 0) -> bool:
        """Whether the user's pins fit."""
        fits = self.sheet.room >= 0 and self.words.pin()
        self.words.rules(0.15)
        self.words.request(min(floor, self.sheet.room * 2 // 3))
        return fits

    def add_words_and_progress(self, keep: Collection[int] = ()) -> None:
        sheet, memory = self.sheet, self.memory
        self._held = max(min(sheet.heading_size("left out") + 2 * sheet.measure(_LEFT_OUT), sheet.room // 4), 0)
        sheet.room -= self._held
        self.left_out += self.words.keep(keep)
        self.words.earlier(0.36)
        self.left_out += report.add_notes(sheet, memory)
        report.add_plan(sheet, memory)
        self.left_out += report.add_files_changed(sheet, memory, 0.1)
        report.add_failures(sheet, memory.ledger, self.shown)
        self.words.replies(0.07)
        report.add_remarks(sheet, memory.ledger, self.shown, 0.025)
        self.words.briefings(0.05)
        self.words.in_full(0.15)
        if memory.expects_narrative or memory.narratives:
            self._add_narratives()

    def _add_narratives(self) -> None:
        """They take their whole share, so that the rest of the plan does not depend on their length."""
        with self.sheet.holding(floor := self.sheet.share(0.1)):
            report.add_narratives(self.sheet, self.memory)
        self.sheet.room = floor

    def add_activity(self, commands: float, files: float) -> None:
        report.add_commands(self.sheet, self.memory.ledger, self.shown, commands)
        report.add_files_read(self.sheet, self.memory.ledger, files)

    def finish(self) -> str:
        """Spare room goes to the user's words; then whatever gave way is named."""
        self.words.earlier(1.0)
        self.words.in_full(1.0)
        self.sheet.room += self._held
        self.sheet.fill("left out", enumerate([*self.words.left_out(), *self.left_out]), 1.0)
        return self.sheet.markdown()


def as_text(memory: Past, chars: int) -> str:
    """A checkpoint with no window behind it, measured in characters, as hosts measure what a hook may add."""
    room = chars
    while True:
        checkpoint = Checkpoint(memory, room, len, str, ())
        checkpoint.add_rules_and_request(room // 2)
        checkpoint.add_words_and_progress()
        checkpoint.add_activity(0.1, 0.08)
        sheet = checkpoint.sheet
        recent_names.add_names(sheet, memory.ledger, [], sheet.markdown(), int(room * recent_names.SHARE))
        text = checkpoint.finish()
        if len(text) <= chars or room <= 0:
            return text
        room -= len(text) - chars
