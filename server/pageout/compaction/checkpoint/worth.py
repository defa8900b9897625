"""What each sentence of the model's prose is worth for its size.

Most signs hold in any language: place, emphasis, literals, and words not said before. English wordings add to them.
"""

import re
from collections import deque
from math import sqrt
from typing import NamedTuple

from pageout.compaction.ledger.dialogue import TextKind
from pageout.conversation.text_cache import cached_if_short
from pageout.heuristics.findings import has_finding
from pageout.heuristics.sentences import Sentence, sentences_of
from pageout.heuristics.subjects import subjects_of

_LEAST_NOVELTY = 0.7
_REPEAT, _RECENT_SENTENCES = 0.4, 12
# "Good question." says nothing. A sentence has its full worth from this many words of substance.
_FULL_SUBJECTS = 4
_OPENING_CHARS, _CLOSING_CHARS = 250, 300
_AT_AN_EDGE = 1.35
# A remark first says what the last result showed, and then what the next call will do.
_OBSERVATION = 1.55
_EMPHASIS = 1.3
_LITERAL = 1.15
_FINDING = 1.35
_ANNOUNCEMENT = 0.75
_TABLE_ROW = 0.75
_CODE_CHARS = 250
# The more of a text is told, the less its next sentence is worth, so a long text is shortened before a short one.
_FADING_CHARS = {"report": 120, "plan": 700, "summary": 2_000}
_USUAL_FADING_CHARS = 350
_LABEL_CHARS = 25
_TEXTS_CACHED, _MOST_CACHED_CHARS = 1_500, 1_000

_IS_EMPHASISED = re.compile(r"\*\*(?:[^*]{12}|not?\*\*)")
_OPENS_WITH_A_LABEL = re.compile(r"(?:\*\*)?\w[\w ]{3,30}+(?:\*\*)?: ")
_HAS_A_LITERAL = re.compile(r"[`\d]")
_ANNOUNCES = re.compile(r"(?:\w+,? ){0,2}(?:let me|let['’]s|i['’](?:ll|m (?:going|\w+ing|now|also)))\b")


class _Signs(NamedTuple):
    """What a sentence shows, whatever came before it."""

    subjects: set[str]
    wording: float


class Parsed(NamedTuple):
    sentences: list[Sentence]
    signs: list[_Signs]


@cached_if_short(_TEXTS_CACHED, _MOST_CACHED_CHARS)
def parse(text: str) -> Parsed:
    """Each compaction of a session weighs mostly the same texts."""
    sentences = sentences_of(text)
    signs = []
    for sentence in sentences:
        words = text[sentence.start : sentence.end]
        signs.append(_Signs(subjects_of(words), _by_wording(words)))
    return Parsed(sentences, signs)


class Appraiser:
    """Give it the texts in time order: what was said before is worth less."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._recent: deque[set[str]] = deque(maxlen=_RECENT_SENTENCES)

    def worths(self, kind: TextKind, text: str, parsed: Parsed) -> list[float]:
        sentences, signs = parsed
        worths = [self._on_its_own(kind, text, *pair) for pair in zip(sentences, signs, strict=True)]
        _pass_on_from_leads(text, sentences, worths)
        fading_chars = _FADING_CHARS.get(kind, _USUAL_FADING_CHARS)
        label_cost = len(text) / (len(text) + _LABEL_CHARS)
        told_chars = 0
        for index in sorted(range(len(worths)), key=lambda index: -worths[index]):
            worths[index] *= label_cost / sqrt(1 + told_chars / fading_chars)
            told_chars += sentences[index].end - sentences[index].start
        return worths

    def _on_its_own(self, kind: TextKind, text: str, sentence: Sentence, signs: _Signs) -> float:
        subjects = signs.subjects
        novelty = len(subjects - self._said) / (len(subjects) + 1)
        is_repeat = len(subjects) >= _FULL_SUBJECTS and any(map(subjects.issubset, self._recent))
        if kind != "report":
            self._said |= subjects
            self._recent.append(subjects)
        worth = (_LEAST_NOVELTY + novelty) * sqrt(min(len(subjects) + 1, _FULL_SUBJECTS) / _FULL_SUBJECTS)
        if is_repeat and kind == "remark":
            worth *= _REPEAT
        if sentence.is_code:
            return worth / (1 + (sentence.end - sentence.start) / _CODE_CHARS)
        if text.startswith("|", sentence.start):
            return worth * _TABLE_ROW
        return worth * _by_place(kind, len(text), sentence) * signs.wording


def _by_place(kind: TextKind, length: int, sentence: Sentence) -> float:
    """A reply opens with its answer and closes with its conclusion. A report opens with a flourish."""
    opens = sentence.start < _OPENING_CHARS and kind != "report"
    closes = sentence.end > length - _CLOSING_CHARS and kind != "remark"
    if kind == "remark" and sentence.start and sentence.end == length:
        return 1.0
    if kind == "remark" and not sentence.start and sentence.end < length:
        return _OBSERVATION
    if opens or closes:
        return _AT_AN_EDGE
    return 1.0


def _by_wording(words: str) -> float:
    lowered = words.lower()
    factor = 1.0
    if _IS_EMPHASISED.search(words) or _OPENS_WITH_A_LABEL.match(words):
        factor *= _EMPHASIS
    if _HAS_A_LITERAL.search(words):
        factor *= _LITERAL
    if has_finding(lowered):
        factor *= _FINDING
    if _ANNOUNCES.match(lowered):
        factor *= _ANNOUNCEMENT
    return factor


def _pass_on_from_leads(text: str, sentences: list[Sentence], worths: list[float]) -> None:
    """A heading, or a line that ends in a colon, is told only with something that it leads to."""
    for index in reversed(range(1, len(sentences))):
        lead = sentences[index - 1]
        hangs = lead.is_heading or text[lead.start : lead.end].rstrip("*").endswith((":", "：", "-|", " |"))
        if sentences[index].lead == index - 1 and hangs:
            if not text.startswith("#", lead.start):
                worths[index] = max(worths[index], (worths[index] + worths[index - 1]) / 2)
            worths[index - 1] = 0.0
