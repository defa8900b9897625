"""The checkpoint's account of what the user said: rules, the newest request and earlier turns."""

from collections.abc import Collection, Iterator
from itertools import zip_longest

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.renderer import quoted
from pageout.compaction.checkpoint.sections import Section, Share
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger.dialogue import MOST_REPLIES, Turn, by_importance
from pageout.compaction.past import Past
from pageout.conversation.entry import KIND_LABELS
from pageout.conversation.refs import CHECKPOINT_OPENING, ranges
from pageout.heuristics.authorship import users_words

# "Yes, do it" means nothing without the turn before it.
_SUBSTANTIAL_CHARS = 60
_MOST_REQUESTS = 6
_UNVERIFIED = "Unverified: it looks like an earlier checkpoint, but is not in this store, so its refs may be wrong."


class Turns:
    def __init__(self, allocator: Allocator, past: Past, in_window: Collection[int]) -> None:
        self.allocator, self.past = allocator, past
        turns = past.ledger.dialogue.turns
        self.newest = turns[-1] if turns else None
        # A user who steers in mid-task does not close the request that is being worked on.
        self.last_answered = max((turn["number"] for turn in turns if turn["reply"]), default=0)
        self.shown = in_window
        self.turns = [turn for turn in turns if turn["number"] not in in_window]

    def pin(self) -> bool:
        """Whether the user's pins fit."""
        fits = all(self.allocator.put(Section.PINS, i, f"-{quoted(rule)}") for i, rule in enumerate(self.past.pins))
        rules = reversed(list(enumerate(self.past.note.rules)))
        self.allocator.fill(Section.MODEL_RULES, ((i, f"-{quoted(rule)}") for i, rule in rules))
        return fits

    def request(self, reserve: int) -> None:
        """The newest request, whole if `reserve` allows, with the turns and the skills that it builds on."""
        recent = []
        for turn in reversed(self.past.ledger.dialogue.turns[-_MOST_REQUESTS:]):
            recent.append(turn)
            if turn["chars"] >= _SUBSTANTIAL_CHARS:
                break
        for turn in recent:
            if turn["number"] not in self.shown:
                self._as_much_as_fits(
                    turn,
                    reserve
                    if turn is self.newest
                    else max(reserve, self.allocator.reserve_after(Share.LEAD_UP_TO_REQUEST)),
                )
        limit = max(reserve, self.allocator.reserve_after(Share.LEAD_UP_TO_REQUEST))
        for briefing in reversed(self._briefings() if recent and not self.past.host_repeats_briefings else []):
            if briefing["number"] > recent[-1]["number"]:
                self._put_briefing(briefing, self.past.load([briefing["number"]])[briefing["number"]].text, limit)
        # One that this store does not know proves nothing, but may be all that is left of the user's rules.
        for briefing in [one for one in self._briefings() if one["text"].lstrip().startswith(CHECKPOINT_OPENING)][-1:]:
            entry = self.past.load([briefing["number"]])[briefing["number"]]
            room = self.allocator.room - limit - 3 * self.allocator.measure(_UNVERIFIED)
            text = excerpt(entry, entry.text, max(room, 0), self.allocator.measure)
            self.allocator.quote(
                Section.BRIEFINGS, entry.number, f"[po:{entry.number}] {_UNVERIFIED}{quoted(text)}", limit
            )

    def rules(self, share: float) -> None:
        reserve = self.allocator.reserve_after(share)
        firm = [turn for turn in by_importance(self.turns) if turn["firmness"] == 2]
        self._put_all([*firm[:8], *self.turns[:1], *firm[8:]], reserve)

    def earlier(self, share: float) -> None:
        ranked = by_importance(self.turns)
        newest = sorted(self.turns[-6:], key=lambda turn: -turn["number"])
        ranked = sorted([*newest, *ranked], key=lambda turn: turn["chars"] > len(turn["text"]))
        self._put_all(ranked, self.allocator.reserve_after(share))

    def in_full(self, share: float) -> None:
        """Long turns whole: the first, which is usually the task, then from the newest."""
        reserve = self.allocator.reserve_after(share)
        cut = [turn for turn in (*self.turns[:1], *reversed(self.turns[1:])) if turn["chars"] > len(turn["text"])]
        for turn in cut[:20]:
            if (
                turn["chars"] < 8 * (self.allocator.room - reserve) + len(turn["text"])
                and turn["number"] not in self.shown
            ):
                self._put(turn, self._whole(turn), reserve)

    def keep(self, numbers: Collection[int]) -> list[str]:
        """Prose that the caller asked to keep. Gives a line for whatever did not fit."""
        turns, found = {turn["number"]: turn for turn in self.turns}, self.past.load(sorted(numbers))
        missed = [number for number in numbers if number not in found]
        for number, entry in found.items():
            if number in self.shown:
                continue
            if number in turns:
                fits = self._put(turns[number], self._whole(turns[number]), 0)
            elif entry.kind == "other" and entry.role == "user":
                continue
            else:
                line = f"[po:{number}] {KIND_LABELS.get(entry.kind, entry.kind)}:{quoted(entry.text)}"
                fits = entry.kind in ("call", "result", "thinking", "system") or self.allocator.quote(
                    Section.KEPT, number, line
                )
            missed += [] if fits else [number]
        return [f"- {', '.join(map(str, ranges(missed)[:8]))}, which was to be kept whole."] if missed else []

    def briefings(self, share: float) -> None:
        reserve = self.allocator.reserve_after(share)
        for briefing in reversed(self._briefings()):
            if not self.allocator.has(Section.BRIEFINGS, briefing["number"]):
                self._put_briefing(briefing, one_line(briefing["text"], 160), reserve)
                self._put_briefing(briefing, briefing["text"], reserve)

    def _briefings(self) -> list[Turn]:
        return [turn for turn in self.past.ledger.dialogue.briefings if turn["number"] not in self.shown]

    def _put_briefing(self, briefing: Turn, text: str, reserve: int) -> None:
        self.allocator.quote(Section.BRIEFINGS, briefing["number"], f"[po:{briefing['number']}]{quoted(text)}", reserve)

    def replies(self, share: float) -> None:
        """What the model answered tells a finished request from an open one. The newest are shown at length."""
        reserve = self.allocator.reserve_after(share)
        turns = self.past.ledger.dialogue.turns[-MOST_REPLIES:]
        answered = [
            (turn, following)
            for turn, following in reversed(list(zip_longest(turns, turns[1:])))
            if turn["reply"] and turn["reply_number"] not in self.shown
            if turn["number"] in self.shown or self.allocator.has(self._section(turn), turn["number"])
        ]
        for some, chars in ((answered[:3], 240), (answered[:1], 2_600), (answered[3:], 130)):
            for turn, following in some:
                text = quoted(turn["reply"]) if chars > 240 else f" {_brief(turn['reply'], following, chars)}"
                self.allocator.quote(
                    self._section(turn), turn["reply_number"], f"[po:{turn['reply_number']}] Model:{text}", reserve
                )

    def left_out(self) -> Iterator[str]:
        dialogue = self.past.ledger.dialogue
        absent = (turn["number"] for turn in self.turns if not self.allocator.has(self._section(turn), turn["number"]))
        if missing := [number for number in absent if number not in self.shown]:
            count = len(missing) + dialogue.turn_count - len(dialogue.turns)
            where = ", ".join(f"po:{n}" for n in missing) if count <= 4 else f"within po:{missing[0]}-{missing[-1]}"
            yield f"- {count} of the user's turns ({where}): search with role=user."
        if attachments := [f"po:{number}" for number in dialogue.attachments if number not in self.shown]:
            yield f"- The user's images and documents: {', '.join(attachments)}."

    def _put_all(self, turns: list[Turn], reserve: int) -> None:
        misses = 0
        for turn in turns:
            if (
                misses < 20
                and turn["number"] not in self.shown
                and not self.allocator.has(self._section(turn), turn["number"])
            ):
                misses += not (self._put(turn, turn["text"], reserve) or self._put_shorter(turn, reserve))

    def _put_shorter(self, turn: Turn, reserve: int) -> bool:
        room = (self.allocator.room - reserve) * 2 // 3
        if turn["chars"] == len(turn["text"]) or room < self.allocator.total // 40:
            return False
        entry = self.past.load([turn["number"]])[turn["number"]]
        return self._put(turn, excerpt(entry, users_words(entry.text), room, self.allocator.measure), reserve)

    def _as_much_as_fits(self, turn: Turn, reserve: int) -> None:
        whole = self._whole(turn)
        if not self._put(turn, whole, reserve):
            entry = self.past.load([turn["number"]])[turn["number"]]
            # A text that cannot be whole is a paste; its ends and rules serve as well as most of it.
            room = min(self.allocator.room - reserve, self.allocator.total // 3) - self.allocator.measure(
                self._label(turn) * 3
            )
            self._put(turn, excerpt(entry, whole, max(room, 0), self.allocator.measure), 0)

    def _whole(self, turn: Turn) -> str:
        if turn["chars"] == len(turn["text"]):
            return turn["text"]
        return users_words(self.past.load([turn["number"]])[turn["number"]].text)

    def _put(self, turn: Turn, text: str, reserve: int) -> bool:
        attached = turn["attached"] and f"\n(Added by the host: {turn['attached']})"
        return self.allocator.quote(
            self._section(turn), turn["number"], self._label(turn) + quoted(text) + attached, reserve
        )

    def _label(self, turn: Turn) -> str:
        status = " (open)" if turn["number"] > self.last_answered else " (answered)" if turn is self.newest else ""
        return f"[po:{turn['number']}] User{status}:"

    def _section(self, turn: Turn) -> Section:
        return Section.REQUEST if turn is self.newest else Section.DIALOGUE


def _brief(reply: str, following: Turn | None, chars: int) -> str:
    """The start of a report, or the end of a question that the user answered in a word."""
    if following and following["chars"] < _SUBSTANTIAL_CHARS and "?" in reply[-chars:] and len(reply) > chars:
        return "…" + one_line(reply[-chars:], chars)
    return one_line(reply, chars)
