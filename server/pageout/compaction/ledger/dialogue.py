"""The part of the ledger that holds what was said: by the user, the model, its subagents and the host."""

import re
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from pageout.compaction.excerpts import shortened
from pageout.compaction.ledger.importance import Turn, thin_out
from pageout.conversation.entry import Entry
from pageout.heuristics.authorship import is_host_summary, is_standing_instruction, users_words
from pageout.heuristics.background import notifications_in
from pageout.heuristics.dates import stated_day
from pageout.heuristics.findings import has_finding
from pageout.heuristics.rules import firmness, rule_spans

SHORT_TURN_CHARS = 800
_SHORT_REPLY_CHARS = 300
_GIST_EDGE_CHARS = 400
_GIST_RULE_CHARS = 5_000
_MARKER_CHARS = 30
ATTACHMENT_CHARS = 200
_BRIEFING_OPENING_CHARS = 160
_SCANNED_CHARS = 4_000
_MOST_TURNS, _TURNS_AFTER_THINNING = 900, 650
_MOST_TEXTS, _TEXTS_AFTER_THINNING, _NEWEST_TEXTS_KEPT = 700, 550, 250
_MOST_BRIEFINGS = 8
_MOST_ATTACHMENTS = 12
_REPORT_TRAILER = re.compile(r"^agentId: .*|<usage>[^<]*</usage>|^task_id: .*|</?task_result>", re.MULTILINE)
_COMMAND_OUTPUT = "<local-command-"
_INTERRUPTIONS = ("[Request interrupted by user", "<turn_aborted>")

TextKind = Literal[
    "remark",  # what the model said between calls
    "reply",  # what it said last before the user spoke
    "plan",
    "report",  # a subagent's
    "summary",  # a host's, of a past that the archive lacks
    "interruption",
    "attachment",  # what the host added to a turn, such as a file that the user attached
]


class Text(TypedDict):
    """Prose that is not the user's."""

    number: int
    kind: TextKind
    chars: int
    short_words: str
    """All its words if they are few and the model's. Otherwise they are read from the archive."""
    step: int
    turn: int
    has_finding: bool
    about: str
    """A report's subject, or the outcome of a plan."""


@dataclass
class Dialogue:
    turn_count: int = 0
    turns: list[Turn] = field(default_factory=list)
    text_count: int = 0
    texts: list[Text] = field(default_factory=list)
    briefings: list[Turn] = field(default_factory=list)
    """The host's standing instructions, such as a loaded skill."""
    attachments: list[tuple[int, int]] = field(default_factory=list)
    """The number of each of the user's images and documents, and the step in which it came."""
    day: str = ""
    """The newest date that the history gives."""
    day_is_stated: bool = False

    def add(self, entry: Entry, step: int) -> None:
        self._follow_the_date(entry)
        if entry.kind == "user":
            self.add_turn(entry, users_words(entry.text) or entry.text, step)
        elif entry.kind == "assistant" and entry.text.strip():
            self._add_reply(entry, step)
        elif entry.kind == "call":
            self._model_went_on(step)
        elif entry.kind == "context":
            self._add_host_text(entry, step)
        elif entry.kind == "other" and entry.role == "user":
            self.attachments = [*self.attachments, (entry.number, step)][-_MOST_ATTACHMENTS:]

    def add_turn(self, entry: Entry, words: str, step: int, occasion: str = "") -> None:
        self.turn_count += 1
        self.turns.append(_turn(entry, words, step, self.day, occasion))
        if len(self.turns) > _MOST_TURNS:
            self.turns = thin_out(self.turns, _TURNS_AFTER_THINNING)

    def add_text(self, number: int, kind: TextKind, words: str, step: int, about: str = "") -> Text:
        text = Text(
            number=number,
            kind=kind,
            chars=len(words),
            short_words="",
            step=step,
            turn=self.turn_count,
            has_finding=has_finding(words[:_SCANNED_CHARS].lower()),
            about=about,
        )
        self.text_count += 1
        self.texts.append(text)
        if len(self.texts) > _MOST_TEXTS:
            self.texts = _without_chatter(self.texts)
        return text

    def newest_request(self) -> Turn | None:
        return next(filter(is_request, reversed(self.turns)), None)

    def user_spoke_after(self, number: int) -> bool:
        return bool(self.turns) and self.turns[-1]["number"] > number

    def _follow_the_date(self, entry: Entry) -> None:
        """A date that the host states is the user's own. A log's clock may be in another zone."""
        if entry.kind in ("system", "context") or (entry.kind == "user" and entry.text.startswith("<")):
            day = stated_day(entry.text)
            if day:
                self.day, self.day_is_stated = day, True
                return
        if entry.day and not (self.day_is_stated and entry.day <= self.day):
            self.day, self.day_is_stated = entry.day, False

    def _add_reply(self, entry: Entry, step: int) -> None:
        text = self.add_text(entry.number, "reply", entry.text, step)
        if len(entry.text) <= _SHORT_REPLY_CHARS and not entry.speaker:
            text["short_words"] = entry.text

    def _model_went_on(self, step: int) -> None:
        for text in reversed(self.texts):
            if text["step"] != step or text["kind"] != "reply":
                return
            text["kind"] = "remark"

    def _add_host_text(self, entry: Entry, step: int) -> None:
        text = entry.text.lstrip()
        follows_a_turn = bool(self.turns) and self.turns[-1]["number"] == entry.number - 1
        if is_standing_instruction(text):
            opening = entry.text[:_BRIEFING_OPENING_CHARS]
            others = [known for known in self.briefings if not known["text"].startswith(opening)]
            self.briefings = [*others, _turn(entry, entry.text, step)][-_MOST_BRIEFINGS:]
        elif is_host_summary(text):
            if not self.text_count:
                self.add_text(entry.number, "summary", text, step)
        elif text.startswith(_INTERRUPTIONS):
            if not follows_a_turn:
                self.add_text(entry.number, "interruption", "", step)
        elif follows_a_turn and text.startswith(_COMMAND_OUTPUT) and self.turns[-1]["text"].startswith("/"):
            self._drop_command_to_the_host()
        elif follows_a_turn and not text.startswith("<"):
            self.add_text(entry.number, "attachment", text[:ATTACHMENT_CHARS], step)

    def _drop_command_to_the_host(self) -> None:
        """Such as /context. What follows /compact is meant for the model."""
        if is_request(self.turns[-1]):
            self.turns.pop()
            self.turn_count -= 1


def is_request(turn: Turn) -> bool:
    """An answer to a question, or a word on how to compact, does not replace the request that is being worked on."""
    return not turn["occasion"] and not turn["text"].startswith("/compact")


def report_in(entry: Entry) -> str:
    """A subagent's own words, in a result or in a host's notification."""
    reports = [notification.report for notification in notifications_in(entry.text)]
    return "\n\n".join(filter(None, reports)) or _REPORT_TRAILER.sub("", entry.text)


def _turn(entry: Entry, words: str, step: int, day: str = "", occasion: str = "") -> Turn:
    gist = words
    if not occasion:
        gist = _gist(words, entry.number)
    return Turn(
        number=entry.number,
        text=gist[: _GIST_RULE_CHARS * 2],
        chars=len(words),
        firmness=firmness(gist),
        step=step,
        day=day,
        speaker=entry.speaker,
        occasion=occasion,
    )


def _gist(text: str, number: int) -> str:
    """The start, the rules and the end of a long text."""
    if len(text) <= SHORT_TURN_CHARS:
        return text
    rules = rule_spans(text)
    rule_chars = sum(end - start + _MARKER_CHARS for start, end in rules)
    chars = _GIST_EDGE_CHARS + min(_GIST_RULE_CHARS, rule_chars)
    return min(text, shortened(text, chars, rules, number, edges=_GIST_EDGE_CHARS), key=len)


def _without_chatter(texts: list[Text]) -> list[Text]:
    """Keeps the ledger bounded. Of the older texts, remarks that tell no finding go first."""
    older = sorted(texts[:-_NEWEST_TEXTS_KEPT], key=lambda text: text["kind"] != "remark" or text["has_finding"])
    kept = older[len(texts) - _TEXTS_AFTER_THINNING :] + texts[-_NEWEST_TEXTS_KEPT:]
    return sorted(kept, key=lambda text: text["number"])
