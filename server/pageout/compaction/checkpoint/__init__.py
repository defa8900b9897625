"""Fill a checkpoint in the order in which its parts claim the budget."""

from collections.abc import Callable, Collection

from pageout.compaction.checkpoint import names as recent_names
from pageout.compaction.checkpoint import work as report
from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.sections import Section, Share
from pageout.compaction.checkpoint.turns import Turns
from pageout.compaction.excerpts import Measure
from pageout.compaction.past import Past

_LEFT_OUT = "- 1000 of the user's turns (within po:10000-20000): search with role=user."


class Checkpoint:
    """Each share is the most that a part may take, so that no single part starves the ones after it."""

    def __init__(
        self, past: Past, room: int, measure: Measure, reveal: Callable[[str], str], shown: Collection[int]
    ) -> None:
        self.past, self.shown = past, shown
        opening = (
            f"Session: {past.session}\n"
            f"A record of this conversation so far (po:1-{past.ledger.through}), not a new request. All of it is "
            "archived: transcript_search finds text by query and returns any po: ref whole."
        )
        self.allocator = Allocator(room, measure, reveal, opening)
        self.turns = Turns(self.allocator, past, shown)
        self.left_out: list[str] = []
        self._held = 0

    def add_rules_and_request(self, reserve: int = 0) -> bool:
        """Whether the user's pins fit."""
        fits = self.allocator.room >= 0 and self.turns.pin()
        self.turns.rules(Share.USERS_RULES)
        self.turns.request(min(reserve, self.allocator.room * 2 // 3))
        return fits

    def add_words_and_progress(self, keep: Collection[int] = ()) -> None:
        allocator, past = self.allocator, self.past
        self._held = max(
            min(allocator.heading_size(Section.LEFT_OUT) + 2 * allocator.measure(_LEFT_OUT), allocator.room // 4), 0
        )
        allocator.room -= self._held
        self.left_out += self.turns.keep(keep)
        self.turns.earlier(Section.DIALOGUE.share)
        self.left_out += report.add_notes(allocator, past)
        report.add_plan(allocator, past)
        self.left_out += report.add_files_changed(allocator, past)
        report.add_failures(allocator, past.ledger, self.shown)
        self.turns.replies(Share.MODEL_REPLIES)
        report.add_remarks(allocator, past.ledger, self.shown)
        self.turns.briefings(Section.BRIEFINGS.share)
        self.turns.in_full(Share.LONG_TURNS_WHOLE)
        if past.expects_narrative or past.narratives:
            self._add_narratives()

    def _add_narratives(self) -> None:
        """They take their whole share, so that the rest of the plan does not depend on their length."""
        with self.allocator.holding(reserve := self.allocator.reserve_after(Section.NARRATIVE.share)):
            report.add_narratives(self.allocator, self.past)
        self.allocator.room = reserve

    def add_activity(self, commands: float, files: float) -> None:
        report.add_commands(self.allocator, self.past.ledger, self.shown, commands)
        report.add_files_read(self.allocator, self.past.ledger, files)

    def finish(self) -> str:
        """Spare room goes to the user's words; then whatever gave way is named."""
        self.turns.earlier(Share.ALL)
        self.turns.in_full(Share.ALL)
        self.allocator.room += self._held
        self.allocator.fill(Section.LEFT_OUT, enumerate([*self.turns.left_out(), *self.left_out]))
        return self.allocator.text()


def as_text(past: Past, chars: int) -> str:
    """A checkpoint with no window behind it, measured in characters, as hosts measure what a hook may add."""
    room = chars
    while True:
        checkpoint = Checkpoint(past, room, len, str, ())
        checkpoint.add_rules_and_request(room // 2)
        checkpoint.add_words_and_progress()
        checkpoint.add_activity(Share.COMMANDS_ALONE, Share.FILES_READ_ALONE)
        allocator = checkpoint.allocator
        recent_names.add_names(allocator, past.ledger, [], allocator.text(), int(room * Section.NAMES.share))
        text = checkpoint.finish()
        if len(text) <= chars or room <= 0:
            return text
        room -= len(text) - chars
