"""The user's part of the story: the newest request, and as many earlier turns as fit, word for word."""

from collections.abc import Iterable
from functools import cached_property

from pageout.compaction.checkpoint.events import Event, Piece
from pageout.compaction.checkpoint.sections import StoryShare
from pageout.compaction.checkpoint.story import Story
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger.dialogue import SHORT_TURN_CHARS, is_request
from pageout.compaction.ledger.importance import Importance, Turn
from pageout.compaction.past import Past
from pageout.heuristics.authorship import users_words
from pageout.heuristics.rules import FIRM_RULE, firmness
from pageout.heuristics.sentences import sentences_of

# "Yes, do it" means nothing without the turns before it.
SUBSTANTIAL_CHARS = 60
_MOST_LEAD_UP_TURNS = 6
# A turn that is longer than this is a paste. Its ends and its rules serve as well as most of it.
_PASTE_CHARS = 8_000
_PASTE_SHARE = 1 / 3
_LONG_TURNS_READ = 30
_MISSES_BEFORE_GIVING_UP = 20
_SPEAKER_CHARS = 60
# Every long turn gets its pieces from `_ESSENTIAL` up. Its others compete with the model's.
_RULE, _EDGE, _ESSENTIAL, _PLAIN, _CODE = 6.0, 5.0, 4.0, 1.6, 0.5
_EDGE_CHARS = 200
_FADING_CHARS = 1_500


class Turns:
    def __init__(self, story: Story, past: Past) -> None:
        self._story = story
        self._allocator = story.allocator
        self._past = past
        self._dialogue = past.ledger.dialogue
        self._turns = self._dialogue.turns
        self._events: dict[int, Event] = {}
        self._long_turns_read = 0

    def tell_rules(self) -> None:
        reserve = self._allocator.reserve_after(StoryShare.USERS_RULES)
        if self._fit_with_room_to_spare(reserve):
            self._tell_groups([[turn] for turn in reversed(self._turns)], reserve)
        else:
            self._tell_groups(self._importance.groups(only_rules=True), reserve)

    def tell_request(self, reserve: int) -> None:
        """The newest request, whole if `reserve` allows, with the turns that it builds on."""
        for turn in self.lead_up():
            self._tell_as_much_as_fits(turn, reserve)
            reserve = max(reserve, self._allocator.reserve_after(StoryShare.LEAD_UP))

    def lead_up(self) -> list[Turn]:
        """The newest request, then the ones before it back to the first that says something by itself."""
        turns = []
        for turn in filter(is_request, reversed(self._turns)):
            turns.append(turn)
            if turn["chars"] >= SUBSTANTIAL_CHARS or len(turns) == _MOST_LEAD_UP_TURNS:
                break
        return turns

    def tell_earlier(self, reserve: int) -> None:
        if not all(self._story.is_visible(turn["number"]) for turn in self._turns):
            self._tell_groups(self._importance.groups(), reserve)

    def shortened(self) -> list[Event]:
        """The turns of which a part is told."""
        return [event for event in self._events.values() if 0 < len(event.shown) < len(event.pieces)]

    def tell_pastes_whole(self) -> None:
        """The first, which is usually the task, then from the newest."""
        partial = [event for _, event in sorted(self._events.items()) if event.is_partial and event.shown]
        for event in [*partial[:1], *reversed(partial[1:])][:_LONG_TURNS_READ]:
            self.tell_in_full(event.number)

    def tell_in_full(self, number: int) -> bool:
        """False if it does not fit, or is not one of the user's turns."""
        turn = next((turn for turn in self._turns if turn["number"] == number), None)
        if not turn or not self._allocator.may_fit(turn["chars"] - len(turn["text"])):
            return False
        return self._tell_text(turn, self._whole_text(turn), 0)

    @cached_property
    def _importance(self) -> Importance:
        return Importance(self._turns)

    def _fit_with_room_to_spare(self, reserve: int) -> bool:
        """Then they need no ranking. No character takes more than its bytes."""
        spare = self._allocator.room - reserve
        for turn in self._turns:
            spare -= 2 * len((self._label(turn) + turn["text"]).encode(errors="replace"))
            if spare <= 0:
                break
        return spare > 0

    def _tell_groups(self, groups: Iterable[list[Turn]], reserve: int) -> None:
        """A turn is told only if the later turns of its group are."""
        misses = 0
        for group in groups:
            misses += not all(self._tell_essentials(turn, reserve) for turn in group)
            if misses >= _MISSES_BEFORE_GIVING_UP:
                return

    def _tell_essentials(self, turn: Turn, reserve: int) -> bool:
        if not self._story.is_visible(turn["number"]):
            self._story.tell([self._event(turn)], reserve, _ESSENTIAL)
        return self._story.is_visible(turn["number"])

    def _tell_as_much_as_fits(self, turn: Turn, reserve: int) -> None:
        whole = self._whole_text(turn)
        if self._tell_text(turn, whole, reserve):
            return
        measure = self._allocator.measure
        room = min(self._allocator.room - reserve, int(self._allocator.total * _PASTE_SHARE))
        room -= 3 * measure(self._label(turn) * 3)
        entry = self._past.load([turn["number"]]).get(turn["number"])
        if entry and self._tell_text(turn, excerpt(entry, whole, max(room, 0), measure), 0):
            self._events[turn["number"]].is_partial = True

    def _tell_text(self, turn: Turn, text: str, reserve: int) -> bool:
        event = Event.whole(turn["number"], self._label(turn), text, _RULE)
        if not self._story.tell_whole(event, reserve):
            return False
        self._events[turn["number"]] = event
        return True

    def _event(self, turn: Turn) -> Event:
        if turn["number"] not in self._events:
            self._events[turn["number"]] = self._new_event(turn)
        return self._events[turn["number"]]

    def _new_event(self, turn: Turn) -> Event:
        """A short turn is never cut: a part of it may say the opposite of the whole."""
        number, text = turn["number"], turn["text"]
        if turn["chars"] <= SHORT_TURN_CHARS or (turn["occasion"] and turn["chars"] <= _PASTE_CHARS):
            return Event.whole(number, self._label(turn), text, _RULE)
        if turn["chars"] <= _PASTE_CHARS and self._long_turns_read < _LONG_TURNS_READ:
            self._long_turns_read += 1
            text = self._whole_text(turn)
        is_partial = len(text) < turn["chars"]
        return Event(number, self._label(turn), text, _pieces(text, is_partial), is_partial=is_partial)

    def _whole_text(self, turn: Turn) -> str:
        if turn["chars"] == len(turn["text"]) or turn["occasion"]:
            return turn["text"]
        entry = self._past.load([turn["number"]]).get(turn["number"])
        if not entry:
            return turn["text"]
        return users_words(entry.text) or entry.text

    def _label(self, turn: Turn) -> str:
        details = []
        if turn["speaker"]:
            details.append(one_line(turn["speaker"], _SPEAKER_CHARS))
        if turn["day"] != self._dialogue.day:
            details.append(turn["day"] or "date unknown")
        label = "User"
        if details:
            label += f" ({'; '.join(details)})"
        return f"{label} {turn['occasion']}".strip()


def _pieces(text: str, is_gist: bool) -> list[Piece]:
    pieces = []
    for sentence in sentences_of(text):
        is_at_an_edge = sentence.start < _EDGE_CHARS or sentence.end > len(text) - _EDGE_CHARS
        if sentence.is_code:
            priority = _CODE
        elif firmness(text[sentence.start : sentence.end]) == FIRM_RULE:
            priority = _RULE
        elif is_at_an_edge:
            priority = _EDGE
        elif is_gist:
            priority = _ESSENTIAL
        else:
            priority = _PLAIN / (1 + sentence.start / _FADING_CHARS) ** 0.5
        pieces.append(Piece(sentence.start, sentence.end, priority, sentence.lead))
    return pieces
