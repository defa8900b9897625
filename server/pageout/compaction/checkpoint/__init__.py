"""Fill a checkpoint in the order in which its parts claim the budget: the task, the story, and what stands."""

from collections.abc import Callable, Collection
from functools import cached_property

from pageout.compaction.checkpoint import calls, instructions, left_out, status
from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.events import Event
from pageout.compaction.checkpoint.notes import note_events
from pageout.compaction.checkpoint.prose import QUESTION_PRIORITY, Prose
from pageout.compaction.checkpoint.sections import Section, StoryShare
from pageout.compaction.checkpoint.story import Story
from pageout.compaction.checkpoint.turns import Turns
from pageout.compaction.excerpts import Measure
from pageout.compaction.past import Past
from pageout.conversation.entry import KIND_LABELS

# Below this priority, the room is better spent on the working set.
_WORTH_TELLING = 0.5
_WORTH_SPARE_ROOM = 0.12
_POOL_TO_ROOM = 5
_TYPICAL_LEFT_OUT = "- The model's messages: 100, within po:1000-2000\n"
_LEFT_OUT_LINES = 8
_KEPT_AS_MESSAGES = ("call", "result", "thinking", "system")


class Checkpoint:
    """`shown` holds the entries that follow it as messages. The planner adds to that as it goes."""

    def __init__(
        self, past: Past, room: int, measure: Measure, reveal: Callable[[str], str], shown: Collection[int]
    ) -> None:
        self._past = past
        self._shown = shown
        self.allocator = Allocator(room, measure, reveal, _opening(past))
        request = past.ledger.dialogue.newest_request()
        self.story = Story(self.allocator, request["number"] if request else 0, shown)
        self._turns = Turns(self.story, past)
        self._events: list[Event] = []
        self._left_out: list[str] = []
        self._held = 0

    def add_task(self, reserve: int = 0) -> bool:
        """Pins, the user's rules and the newest request. False if the user's pins do not fit."""
        fits = self.allocator.room >= 0 and instructions.add_pins(self.allocator, self._past)
        self._turns.tell_rules()
        reserve = min(reserve, self.allocator.room * 2 // 3)
        self._turns.tell_request(reserve)
        first_request = min((turn["number"] for turn in self._turns.lead_up()), default=0)
        instructions.add_briefings_of_request(self.allocator, self._past, self._shown, first_request, reserve)
        return fits

    def images_of_request(self) -> list[int]:
        """The images and documents that came with the newest request or its lead-up, newest first."""
        first_step = min((turn["step"] for turn in self._turns.lead_up()), default=0)
        attachments = reversed(self._past.ledger.dialogue.attachments)
        return [number for number, step in attachments if step >= first_step and number not in self._shown]

    def add_story(self, story_room: int, keep: Collection[int] = ()) -> None:
        """The parts that must not be missed claim their shares. All else then competes for what is left of it."""
        allocator, story = self.allocator, self.story
        self._hold_room_for_left_out()
        self._keep_whole(keep)
        self._turns.tell_earlier(allocator.reserve_after(StoryShare.USERS_TURNS))
        story.tell(self._prose.plan_in_force(), allocator.reserve_after(StoryShare.PLAN))
        asked = [reply for reply, answer in self._prose.questions() if story.is_visible(answer)]
        story.tell(asked, allocator.reserve_after(StoryShare.QUESTIONS), QUESTION_PRIORITY)
        notes = list(note_events(self._past))
        story.tell(notes, allocator.reserve_after(StoryShare.NOTES))
        named = list(calls.named_results(self._past, self._turns.lead_up()))
        story.tell(named, allocator.reserve_after(StoryShare.NAMED_RESULTS))
        failures = self._add_what_stands()
        instructions.add_other_briefings(allocator, self._past, self._shown)
        instructions.add_narratives(allocator, self._past)

        uses = calls.call_events(self._past.ledger, failures)
        uses = [(use, event) for use, event in uses if not story.is_visible(event.number)]
        deeds = [event for use, event in uses if use["effect"] == "deed" and not use["shell"]]
        story.tell(deeds, allocator.reserve_after(StoryShare.DEEDS))
        self._events = [*self._prose.events.values(), *notes, *calls.edit_events(self._past.ledger)]
        self._events += [
            event for use, event in uses if use["effect"] == "deed" or event.pieces[0].priority >= _WORTH_TELLING
        ]
        self.fill_story(story_room)

    def fill_story(self, story_room: int) -> None:
        """Tell what is worth telling until the story has this size. The window may have taken some of it over."""
        spare = story_room - self.story.size
        self._tell_the_rest(max(self.allocator.room - spare, 0), _WORTH_TELLING)

    def add_files_read(self) -> None:
        status.add_files_read(self.allocator, self._past.ledger)

    def leave_out(self, what: str, numbers: Collection[int]) -> None:
        self._left_out += left_out.counted(what, numbers)

    def finish(self, unfilled: int = 0) -> list[str]:
        """Spare room goes to the user's words and the story, and whatever gave way is counted. Gives `parts`."""
        self._turns.tell_earlier(0)
        self._tell_the_rest(unfilled, _WORTH_SPARE_ROOM)
        self._turns.tell_pastes_whole()
        self.allocator.room += self._held
        quoted = {line.entry for line in self.allocator.lines()}

        def is_visible(number: int) -> bool:
            return number in quoted or number in self._shown or self.allocator.has(Section.RUNNING, number)

        lines = [*left_out.dialogue_left_out(self._past, is_visible), *self._left_out]
        lines += left_out.looks_left_out(self._past, is_visible)
        self.allocator.fill(Section.LEFT_OUT, enumerate(lines), share=1.0)
        return self.allocator.parts()

    @cached_property
    def _prose(self) -> Prose:
        return Prose(self._past, _POOL_TO_ROOM * self.allocator.chars_in(self.allocator.total) // 2)

    def _hold_room_for_left_out(self) -> None:
        allocator = self.allocator
        wanted = allocator.heading_size(Section.LEFT_OUT) + _LEFT_OUT_LINES * allocator.measure(_TYPICAL_LEFT_OUT)
        self._held = max(min(wanted, int(allocator.total * Section.LEFT_OUT.share), allocator.room // 3), 0)
        allocator.room -= self._held

    def _keep_whole(self, numbers: Collection[int]) -> None:
        """Prose that the caller asked to keep. The planner keeps calls, results and images, as messages."""
        found = self._past.load(sorted(numbers))
        missed = [number for number in numbers if number not in found]
        for number, entry in found.items():
            is_attachment = entry.kind == "other" and entry.role == "user"
            if number in self._shown or entry.kind in _KEPT_AS_MESSAGES or is_attachment:
                continue
            label = KIND_LABELS.get(entry.kind, entry.kind).capitalize()
            event = self._prose.events.get(number) or Event.whole(number, label, entry.text, 0.0)
            if entry.kind == "user" and self._turns.tell_in_full(number):
                continue
            if not self.story.tell_whole(event, 0):
                missed.append(number)
        self.leave_out("Asked for in `keep`, but too large or not found", missed)

    def _add_what_stands(self) -> set[int]:
        """Gives the results that are listed as failures."""
        ledger = self._past.ledger
        status.add_running(self.allocator, ledger)
        status.add_todos(self.story, ledger)
        self._left_out += left_out.counted("Changed files", status.add_files_changed(self.allocator, self._past))
        return status.add_failures(self.allocator, ledger, self._shown)

    def _tell_the_rest(self, reserve: int, least_priority: float) -> None:
        untold = [event for event in self._events if event.shown or not self.story.is_visible(event.number)]
        self.story.tell([*untold, *self._turns.shortened()], reserve, least_priority)


def _opening(past: Past) -> str:
    last = max([past.ledger.through, *(note.number for note in past.notes[-1:])])
    lines = [
        f"Session: {past.session}",
        f"A record of this conversation so far (po:1-{last}), not a new request. […] marks a cut. "
        "All of it is archived: transcript_search finds text by query and returns any po: ref whole.",
    ]
    if past.ledger.dialogue.day:
        lines.append(f"The newest date is {past.ledger.dialogue.day}. A turn from another day has its own.")
    return "\n".join(lines)
