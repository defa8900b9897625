"""The part of the ledger that holds what was said: the user's turns and the model's replies to them."""

import re
from dataclasses import dataclass, field
from typing import TypedDict

from pageout.compaction.excerpts import one_line, shortened
from pageout.conversation.entry import Entry
from pageout.heuristics.authorship import is_standing_instruction, may_be_typed, users_words
from pageout.heuristics.rules import firmness, rule_spans

_SHORT_CHARS = 800
_GIST_CHARS = 400
_RULES_CHARS = 5_000
_REPLY_CHARS = 2_400
_MOST_TURNS, _NEWEST_KEPT = 700, 300
MOST_REPLIES = 60
_MOST_REMARKS, _MOST_FINDINGS, _MOST_BRIEFINGS, _MOST_ATTACHMENTS = 12, 40, 8, 6
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s|\n")
_FINDING = re.compile(
    r"root cause|the (?:issue|problem|bug|cause|reason) (?:is|was)|turns? out|fail(?:ed|s) (?:because|due)"
    r"|(?:did|does|do|wo)(?:n['’]t| not) work|revert|dead end|wrong approach|decided|pre-?existing|not possible"
)


class Turn(TypedDict):
    number: int
    text: str
    """The whole turn, or for a long one its start, its rules and its end."""
    chars: int
    firmness: int
    reply: str
    """The model's last words before the user spoke again, if they ended its turn."""
    reply_number: int
    attached: str
    """A short line that the host added to it, such as the name of an attached file."""


@dataclass
class Dialogue:
    turn_count: int = 0
    turns: list[Turn] = field(default_factory=list)
    briefings: list[Turn] = field(default_factory=list)
    """The host's standing instructions, such as a loaded skill."""
    remarks: list[tuple[int, str]] = field(default_factory=list)
    findings: list[tuple[int, str]] = field(default_factory=list)
    attachments: list[int] = field(default_factory=list)

    def add(self, entry: Entry) -> None:
        newest = self.turns[-1] if self.turns else None
        if entry.kind == "user" and (words := users_words(entry.text)):
            self._add_turn(_turn(entry.number, words))
        elif entry.kind == "assistant" and entry.text.strip():
            self._add_remark(entry)
        elif entry.kind == "call" and newest:
            newest["reply"], newest["reply_number"] = "", 0
        elif entry.kind == "context" and self._still_applies(entry.text):
            others = [known for known in self.briefings if known["text"][:160] != entry.text[:160]]
            self.briefings = [*others, _turn(entry.number, entry.text)][-_MOST_BRIEFINGS:]
        elif entry.kind == "context" and newest and newest["number"] == entry.number - 1:
            newest["attached"] = "" if entry.text.startswith("<") else one_line(entry.text, 200)
        elif entry.kind == "other" and entry.role == "user":
            self.attachments = [*self.attachments, entry.number][-_MOST_ATTACHMENTS:]

    def _still_applies(self, text: str) -> bool:
        if may_be_typed(text):
            return not self.turns or (len(text) <= _SHORT_CHARS and firmness(text) == 2)
        return is_standing_instruction(text)

    def _add_turn(self, turn: Turn) -> None:
        if len(self.turns) > 2 and len(reply := self.turns[-3]["reply"]) > 620:
            self.turns[-3]["reply"] = f"{reply[:300]} … {reply[-300:]}"
        if len(self.turns) >= MOST_REPLIES:
            self.turns[-MOST_REPLIES]["reply"] = ""
        self.turn_count += 1
        self.turns.append(turn)
        self.turns = _thinned(self.turns)

    def _add_remark(self, entry: Entry) -> None:
        text = entry.text.strip()
        reply = text if len(text) <= _REPLY_CHARS else shortened(text, _REPLY_CHARS, (), entry.number)
        self.remarks = [*self.remarks, (entry.number, reply)][-_MOST_REMARKS:]
        if finding := _finding_in(text):
            self.findings = [*self.findings, (entry.number, finding)][-_MOST_FINDINGS:]
        if self.turns:
            self.turns[-1]["reply"], self.turns[-1]["reply_number"] = reply, entry.number


def _turn(number: int, text: str) -> Turn:
    gist = _gist(text, number)
    return Turn(
        number=number, text=gist, chars=len(text), firmness=firmness(gist), reply="", reply_number=0, attached=""
    )


def _gist(text: str, number: int) -> str:
    if len(text) <= _SHORT_CHARS:
        return text
    rules = rule_spans(text)
    chars = _GIST_CHARS + min(_RULES_CHARS, sum(end - start + 30 for start, end in rules))
    gist = shortened(text, chars, rules, number, edges=_GIST_CHARS)
    return gist if len(gist) < len(text) else text


def _finding_in(text: str) -> str:
    """The sentences in which the model says why something failed or what it decided."""
    sentences = (one for one in _SENTENCE_BREAK.split(text[:4_000]) if len(one) > 25 and not one.endswith(":"))
    return one_line(" ".join(sentence for sentence in sentences if _FINDING.search(sentence.lower())), 300)


def _thinned(turns: list[Turn]) -> list[Turn]:
    """Keeps the ledger bounded. The first turn and rules outlast small talk."""
    if len(turns) <= _MOST_TURNS:
        return turns
    older = turns[1:-_NEWEST_KEPT]
    kept = by_importance(older)[: _MOST_TURNS // 2]
    return [turns[0], *sorted(kept, key=lambda turn: turn["number"]), *turns[-_NEWEST_KEPT:]]


def by_importance(turns: list[Turn]) -> list[Turn]:
    """Firm rules from both ends of the session inwards, then the rest from the newest. A repeat counts last."""
    newest_of = {turn["text"]: index for index, turn in enumerate(turns)}

    def rank(index: int) -> tuple[bool, int, int]:
        turn, age = turns[index], len(turns) - index
        return newest_of[turn["text"]] != index, -turn["firmness"], min(age, index) if turn["firmness"] == 2 else age

    return [turns[index] for index in sorted(range(len(turns)), key=rank)]
