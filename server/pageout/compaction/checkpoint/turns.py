"""The checkpoint's account of what the user said: rules, the newest request and earlier turns."""

from collections.abc import Collection, Iterator
from itertools import zip_longest

from pageout.compaction.checkpoint.allocator import Sheet, quoted
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger.dialogue import MOST_REPLIES, Turn, by_importance
from pageout.compaction.past import Past
from pageout.conversation.entry import KIND_LABELS
from pageout.conversation.refs import CHECKPOINT_OPENING, ranges
from pageout.heuristics.authorship import users_words

SECTIONS = ("dialogue", "request", "remarks", "findings", "briefings", "kept")
"""Those keyed by entry number, whose lines leave when their entry stays in the window."""
# "Yes, do it" means nothing without the turn before it.
_SUBSTANTIAL_CHARS = 60
_MOST_REQUESTS = 6
_UNVERIFIED = "Unverified: it looks like an earlier checkpoint, but is not in this store, so its refs may be wrong."


class Words:
    def __init__(self, sheet: Sheet, memory: Past, in_window: Collection[int]) -> None:
        self.sheet, self.memory = sheet, memory
        turns = memory.ledger.dialogue.turns
        self.newest = turns[-1] if turns else None
        # A user who steers in mid-task does not close the request that is being worked on.
        self.last_answered = max((turn["number"] for turn in turns if turn["reply"]), default=0)
        self.shown = in_window
        self.turns = [turn for turn in turns if turn["number"] not in in_window]

    def pin(self) -> bool:
        """Whether the user's pins fit."""
        fits = all(self.sheet.put("pins", i, f"-{quoted(rule)}") for i, rule in enumerate(self.memory.pins))
        rules = reversed(list(enumerate(self.memory.note.rules)))
        self.sheet.fill("model rules", ((i, f"-{quoted(rule)}") for i, rule in rules), 0.2)
        return fits

    def request(self, floor: int) -> None:
        """The newest request, whole if `floor` allows, with the turns and the skills that it builds on."""
        recent = []
        for turn in reversed(self.memory.ledger.dialogue.turns[-_MOST_REQUESTS:]):
            recent.append(turn)
            if turn["chars"] >= _SUBSTANTIAL_CHARS:
                break
        for turn in recent:
            if turn["number"] not in self.shown:
                self._as_much_as_fits(turn, floor if turn is self.newest else max(floor, self.sheet.share(0.3)))
        limit = max(floor, self.sheet.share(0.3))
        for briefing in reversed(self._briefings() if recent and not self.memory.host_repeats_briefings else []):
            if briefing["number"] > recent[-1]["number"]:
                self._put_briefing(briefing, self.memory.load([briefing["number"]])[briefing["number"]].text, limit)
        # One that this store does not know proves nothing, but may be all that is left of the user's rules.
        for briefing in [one for one in self._briefings() if one["text"].lstrip().startswith(CHECKPOINT_OPENING)][-1:]:
            entry = self.memory.load([briefing["number"]])[briefing["number"]]
            room = self.sheet.room - limit - 3 * self.sheet.measure(_UNVERIFIED)
            text = excerpt(entry, entry.text, max(room, 0), self.sheet.measure)
            self.sheet.put("briefings", entry.number, f"[po:{entry.number}] {_UNVERIFIED}{quoted(text)}", limit)

    def rules(self, fraction: float) -> None:
        floor = self.sheet.share(fraction)
        firm = [turn for turn in by_importance(self.turns) if turn["firmness"] == 2]
        self._put_all([*firm[:8], *self.turns[:1], *firm[8:]], floor)

    def earlier(self, fraction: float) -> None:
        ranked = by_importance(self.turns)
        newest = sorted(self.turns[-6:], key=lambda turn: -turn["number"])
        ranked = sorted([*newest, *ranked], key=lambda turn: turn["chars"] > len(turn["text"]))
        self._put_all(ranked, self.sheet.share(fraction))

    def in_full(self, fraction: float) -> None:
        """Long turns whole: the first, which is usually the task, then from the newest."""
        floor = self.sheet.share(fraction)
        cut = [turn for turn in (*self.turns[:1], *reversed(self.turns[1:])) if turn["chars"] > len(turn["text"])]
        for turn in cut[:20]:
            if turn["chars"] < 8 * (self.sheet.room - floor) + len(turn["text"]) and turn["number"] not in self.shown:
                self._put(turn, self._whole(turn), floor)

    def keep(self, numbers: Collection[int]) -> list[str]:
        """Prose that the caller asked to keep. Gives a line for whatever did not fit."""
        turns, found = {turn["number"]: turn for turn in self.turns}, self.memory.load(sorted(numbers))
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
                fits = entry.kind in ("call", "result", "thinking", "system") or self.sheet.put("kept", number, line)
            missed += [] if fits else [number]
        return [f"- {', '.join(map(str, ranges(missed)[:8]))}, which was to be kept whole."] if missed else []

    def briefings(self, fraction: float) -> None:
        floor = self.sheet.share(fraction)
        for briefing in reversed(self._briefings()):
            if not self.sheet.has("briefings", briefing["number"]):
                self._put_briefing(briefing, one_line(briefing["text"], 160), floor)
                self._put_briefing(briefing, briefing["text"], floor)

    def _briefings(self) -> list[Turn]:
        return [turn for turn in self.memory.ledger.dialogue.briefings if turn["number"] not in self.shown]

    def _put_briefing(self, briefing: Turn, text: str, floor: int) -> None:
        self.sheet.put("briefings", briefing["number"], f"[po:{briefing['number']}]{quoted(text)}", floor)

    def replies(self, fraction: float) -> None:
        """What the model answered tells a finished request from an open one. The newest are shown at length."""
        floor = self.sheet.share(fraction)
        turns = self.memory.ledger.dialogue.turns[-MOST_REPLIES:]
        answered = [
            (turn, following)
            for turn, following in reversed(list(zip_longest(turns, turns[1:])))
            if turn["reply"] and turn["reply_number"] not in self.shown
            if turn["number"] in self.shown or self.sheet.has(self._section(turn), turn["number"])
        ]
        for some, chars in ((answered[:3], 240), (answered[:1], 2_600), (answered[3:], 130)):
            for turn, following in some:
                text = quoted(turn["reply"]) if chars > 240 else f" {_brief(turn['reply'], following, chars)}"
                self.sheet.put(
                    self._section(turn), turn["reply_number"], f"[po:{turn['reply_number']}] Model:{text}", floor
                )

    def left_out(self) -> Iterator[str]:
        dialogue = self.memory.ledger.dialogue
        absent = (turn["number"] for turn in self.turns if not self.sheet.has(self._section(turn), turn["number"]))
        if missing := [number for number in absent if number not in self.shown]:
            count = len(missing) + dialogue.turn_count - len(dialogue.turns)
            where = ", ".join(f"po:{n}" for n in missing) if count <= 4 else f"within po:{missing[0]}-{missing[-1]}"
            yield f"- {count} of the user's turns ({where}): search with role=user."
        if attachments := [f"po:{number}" for number in dialogue.attachments if number not in self.shown]:
            yield f"- The user's images and documents: {', '.join(attachments)}."

    def _put_all(self, turns: list[Turn], floor: int) -> None:
        misses = 0
        for turn in turns:
            if (
                misses < 20
                and turn["number"] not in self.shown
                and not self.sheet.has(self._section(turn), turn["number"])
            ):
                misses += not (self._put(turn, turn["text"], floor) or self._put_shorter(turn, floor))

    def _put_shorter(self, turn: Turn, floor: int) -> bool:
        room = (self.sheet.room - floor) * 2 // 3
        if turn["chars"] == len(turn["text"]) or room < self.sheet.total // 40:
            return False
        entry = self.memory.load([turn["number"]])[turn["number"]]
        return self._put(turn, excerpt(entry, users_words(entry.text), room, self.sheet.measure), floor)

    def _as_much_as_fits(self, turn: Turn, floor: int) -> None:
        whole = self._whole(turn)
        if not self._put(turn, whole, floor):
            entry = self.memory.load([turn["number"]])[turn["number"]]
            # A text that cannot be whole is a paste; its ends and rules serve as well as most of it.
            room = min(self.sheet.room - floor, self.sheet.total // 3) - self.sheet.measure(self._label(turn) * 3)
            self._put(turn, excerpt(entry, whole, max(room, 0), self.sheet.measure), 0)

    def _whole(self, turn: Turn) -> str:
        if turn["chars"] == len(turn["text"]):
            return turn["text"]
        return users_words(self.memory.load([turn["number"]])[turn["number"]].text)

    def _put(self, turn: Turn, text: str, floor: int) -> bool:
        attached = turn["attached"] and f"\n(Added by the host: {turn['attached']})"
        return self.sheet.put(self._section(turn), turn["number"], self._label(turn) + quoted(text) + attached, floor)

    def _label(self, turn: Turn) -> str:
        status = " (open)" if turn["number"] > self.last_answered else " (answered)" if turn is self.newest else ""
        return f"[po:{turn['number']}] User{status}:"

    def _section(self, turn: Turn) -> str:
        return "request" if turn is self.newest else "dialogue"


def _brief(reply: str, following: Turn | None, chars: int) -> str:
    """The start of a report, or the end of a question that the user answered in a word."""
    if following and following["chars"] < _SUBSTANTIAL_CHARS and "?" in reply[-chars:] and len(reply) > chars:
        return "…" + one_line(reply[-chars:], chars)
    return one_line(reply, chars)
