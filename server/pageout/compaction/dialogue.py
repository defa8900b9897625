"""The part of the ledger that holds what was said: the user's turns and the model's replies to them."""

import re
from typing import TypedDict

from pageout.compaction.excerpts import one_line, shortened
from pageout.conversation.authorship import users_words
from pageout.conversation.entry import Entry
from pageout.conversation.rules import firmness, rule_spans

SHORT_CHARS = 800
_GIST_CHARS = 400
_RULES_CHARS = 1_200
_REPLY_CHARS = 2_400
_MOST_TURNS = 1_200
_NEWEST_KEPT = 300
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s|\n")
_FINDING = re.compile(
    r"root cause|the (?:issue|problem|bug|cause|reason) (?:is|was)|turns? out|fail(?:ed|s) (?:because|due)|instead of"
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


def turn_of(entry: Entry) -> Turn | None:
    text = users_words(entry.text) if entry.kind == "user" else entry.text
    if not text:
        return None
    gist = _gist(text, entry.number)
    return Turn(
        number=entry.number, text=gist, chars=len(text), firmness=firmness(gist), reply="", reply_number=0, attached=""
    )


def _gist(text: str, number: int) -> str:
    if len(text) <= SHORT_CHARS:
        return text
    rules = rule_spans(text)
    chars = _GIST_CHARS + min(_RULES_CHARS, sum(end - start + 30 for start, end in rules))
    gist = shortened(text, max(chars, (chars - _GIST_CHARS) * 5 // 3), rules, number)
    return gist if len(gist) < len(text) else text


def reply_of(entry: Entry) -> str:
    text = entry.text.strip()
    return text if len(text) <= _REPLY_CHARS else shortened(text, _REPLY_CHARS, (), entry.number)


def finding_in(text: str) -> str:
    """The sentences in which the model says why something failed or what it decided."""
    sentences = _SENTENCE_BREAK.split(text[:4_000])
    return one_line(" ".join(sentence for sentence in sentences if _FINDING.search(sentence.lower())), 300)


def thinned(turns: list[Turn]) -> list[Turn]:
    """Keeps the ledger bounded. The first turn and rules outlast small talk."""
    if len(turns) <= _MOST_TURNS:
        return turns
    older = turns[1:-_NEWEST_KEPT]
    kept = by_importance(older)[: _MOST_TURNS // 2]
    for turn in kept:
        turn["reply"] = ""
    return [turns[0], *sorted(kept, key=lambda turn: turn["number"]), *turns[-_NEWEST_KEPT:]]


def by_importance(turns: list[Turn]) -> list[Turn]:
    """Firm rules from both ends of the session inwards, then the rest from the newest. A repeat counts last."""
    newest_of = {turn["text"]: index for index, turn in enumerate(turns)}

    def rank(index: int) -> tuple[bool, int, int]:
        turn, age = turns[index], len(turns) - index
        return newest_of[turn["text"]] != index, -turn["firmness"], min(age, index) if turn["firmness"] == 2 else age

    return [turns[index] for index in sorted(range(len(turns)), key=rank)]
