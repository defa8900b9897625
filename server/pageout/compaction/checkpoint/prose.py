"""The model's part of the story, with its plans and its subagents' reports."""

from bisect import bisect_right

from pageout.compaction.checkpoint.events import Event, Piece
from pageout.compaction.checkpoint.turns import SUBSTANTIAL_CHARS
from pageout.compaction.checkpoint.worth import Appraiser, parse
from pageout.compaction.excerpts import one_line
from pageout.compaction.ledger.dialogue import ATTACHMENT_CHARS, Text, report_in
from pageout.compaction.ledger.importance import Turn
from pageout.compaction.past import Past
from pageout.conversation.entry import Entry
from pageout.heuristics.outcomes import REJECTED
from pageout.heuristics.sentences import Sentence

QUESTION_PRIORITY = 10.0
"""Of a question that the user answered in a few words, and of its options."""

_KIND_WEIGHTS = {
    "remark": 0.8,
    "reply": 1.0,
    "plan": 0.8,
    "report": 0.45,
    "summary": 1.5,
    "interruption": 1.0,
    "attachment": 0.8,
}
_SUPERSEDED_PLAN = 0.4
_TURNS_THAT_A_PLAN_LASTS = 1
_LONGEST_CHARS = 20_000
_SUBJECT_CHARS = 80
# Worth fades with age, counted in texts, from 1 + bonus down to 1.
_RECENCY_BONUS, _RECENT_TEXTS = 1.5, 8
_NEWEST_TEXTS, _NEWEST_BONUS = 2, 2.0
_LABEL_CHARS = 25
_QUESTION_REACH_CHARS = 1_500
_MOST_OPTIONS = 8
_QUESTION_MARKS = ("?", "？", "؟")


class Prose:
    """The events of the texts that are likeliest to be told, up to `pool_chars`."""

    def __init__(self, past: Past, pool_chars: int) -> None:
        self._dialogue = dialogue = past.ledger.dialogue
        self._turn_numbers = [turn["number"] for turn in dialogue.turns]
        self._plans = [text for text in dialogue.texts if text["kind"] == "plan"]
        self._weights: dict[int, float] = {}
        for age, text in enumerate(reversed(dialogue.texts)):
            self._weights[text["number"]] = self._weight(text, age)
        self._last_replies = self._find_last_replies()
        self._appraiser = Appraiser()
        self.events: dict[int, Event] = {}
        texts = self._likeliest(pool_chars)
        entries = past.load(text["number"] for text in texts if not text["short_words"])
        for text in texts:
            if text["short_words"]:
                entries[text["number"]] = Entry("assistant", "assistant", text["short_words"])
            if text["number"] in entries:
                self.events[text["number"]] = self._event(text, entries[text["number"]])

    def plan_in_force(self) -> list[Event]:
        """The newest plan, unless it was refused or the conversation has moved on."""
        for plan in self._plans[-1:]:
            is_recent = self._dialogue.turn_count - plan["turn"] <= _TURNS_THAT_A_PLAN_LASTS
            if is_recent and plan["about"] != REJECTED and plan["number"] in self.events:
                return [self.events[plan["number"]]]
        return []

    def questions(self) -> list[tuple[Event, int]]:
        """Each reply that a short turn follows, with that turn's number."""
        return [
            (self.events[reply], turn["number"]) for reply, turn in self._last_replies.items() if reply in self.events
        ]

    def _find_last_replies(self) -> dict[int, Turn]:
        reply_before: dict[int, int] = {}
        for text in self._dialogue.texts:
            following = bisect_right(self._turn_numbers, text["number"])
            if text["kind"] == "reply" and following < len(self._turn_numbers):
                reply_before[following] = text["number"]
        replies = {}
        for index, reply in reply_before.items():
            turn = self._dialogue.turns[index]
            if turn["chars"] < SUBSTANTIAL_CHARS and not turn["occasion"]:
                replies[reply] = turn
        return replies

    def _weight(self, text: Text, age: int) -> float:
        weight = _KIND_WEIGHTS[text["kind"]] * (1 + _RECENCY_BONUS / (1 + age / _RECENT_TEXTS))
        if text["kind"] == "plan" and text is not self._plans[-1]:
            weight *= _SUPERSEDED_PLAN
        if age < _NEWEST_TEXTS and text["kind"] != "report":
            weight *= _NEWEST_BONUS
        return weight

    def _likeliest(self, chars: int) -> list[Text]:
        def promise(text: Text) -> float:
            return self._weights[text["number"]] * (1 + text["has_finding"])

        chosen = []
        for text in sorted(self._dialogue.texts, key=promise, reverse=True):
            if chars > 0 or text in self._plans[-1:]:
                chosen.append(text)
                chars -= min(text["chars"], _LONGEST_CHARS) + _LABEL_CHARS
        return sorted(chosen, key=lambda text: text["number"])

    def _event(self, text: Text, entry: Entry) -> Event:
        number = text["number"]
        if text["kind"] == "interruption":
            return Event.whole(number, "The user interrupted the model here.", "", self._weights[number])
        if text["kind"] == "attachment":
            opening = one_line(entry.text, ATTACHMENT_CHARS)
            return Event.whole(number, "The host added", opening, self._weights[number])
        words = _words_of(text, entry).strip()
        if len(words) > _LONGEST_CHARS:
            words = words[:_LONGEST_CHARS].rpartition("\n")[0] + "\n[…]"
        parsed = parse(words)
        sentences = parsed.sentences
        priorities = [self._weights[number] * worth for worth in self._appraiser.worths(text["kind"], words, parsed)]
        if number in self._last_replies:
            for index in _question_and_options(words, sentences):
                priorities[index] += QUESTION_PRIORITY
        pieces = []
        for sentence, priority in zip(sentences, priorities, strict=True):
            pieces.append(Piece(sentence.start, sentence.end, priority, sentence.lead))
        return Event(number, self._label(text, entry), words, pieces)

    def _label(self, text: Text, entry: Entry) -> str:
        match text["kind"]:
            case "plan" if self._dialogue.user_spoke_after(text["number"]) and text["about"] != REJECTED:
                return f"Model's plan ({text['about']}; the user has spoken since)"
            case "plan":
                return f"Model's plan ({text['about']})"
            case "report":
                return f"Subagent's report on “{one_line(text['about'], _SUBJECT_CHARS)}” (tool output)"
            case "summary":
                return "The host's summary of what came before (not the user's words)"
        if entry.speaker:
            return f"Model ({one_line(entry.speaker, _SUBJECT_CHARS)})"
        return "Model"


def _words_of(text: Text, entry: Entry) -> str:
    if text["kind"] == "plan":
        return str(entry.arguments["plan"])
    if text["kind"] == "report":
        return report_in(entry)
    return entry.text


def _question_and_options(words: str, sentences: list[Sentence]) -> list[int]:
    """The last question of a reply, the sentence before it, and the list that it offers."""
    near = [index for index, sentence in enumerate(sentences) if sentence.end > len(words) - _QUESTION_REACH_CHARS]
    asked = [index for index in near if words[: sentences[index].end].rstrip("*) ").endswith(_QUESTION_MARKS)]
    if not asked:
        return _last_list(sentences, near[-_MOST_OPTIONS:], near[-1:])
    return [*asked[-2:], *_last_list(sentences, near, asked[-1:])]


def _last_list(sentences: list[Sentence], near: list[int], anchor: list[int]) -> list[int]:
    """The items of the list that stands right before or after the anchor."""
    items = [index for index in near if sentences[index].is_item or sentences[index].is_heading]
    if not items or not anchor or anchor[0] - items[-1] > _MOST_OPTIONS // 2:
        return []
    after = [index for index in items if index > anchor[0]]
    return after[:_MOST_OPTIONS] or items[-_MOST_OPTIONS:]
