"""The part of a hit that is shown: centred on the match, on one line."""

import re
import unicodedata
from collections import Counter
from enum import IntEnum

from pageout.conversation.casing import lowered_in_place
from pageout.search.terms import MOST_NAME_WORDS, forms_of, query_words
from pageout.search.word_index import CHUNK_CHARS, OVERLAP_CHARS

_PROSE_CHARS = 260
_OTHER_CHARS = 220
_AROUND_QUERY_CHARS = 80
# A text that is only this much too long is shown whole.
_SLACK_CHARS = 40
# As shares of an excerpt's width: how close terms must be to count together, and how far a second match must be.
_CLUSTER_SHARE = 2 / 3
_APART_SHARE = 1 / 4

_SUFFIX = re.compile(r"(?:ing|ed|es|ies|s|e|y|ly|ion|ions)$")
_LEAST_STEM_CHARS = 3
_LEAST_IDENTIFIER_CHARS = 8
_MOST_PLACES = 12
_ROUNDING_ERROR = 1e-9
_ACCENTED_LATIN = range(0xC0, 0x250)
_BASE_LETTERS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in _ACCENTED_LATIN}


class Match(IntEnum):
    WORDS = 0
    ANY_CASE = 1
    IDENTIFIER = 2
    """The query's words, joined into one name."""
    EXACT = 3


class Excerpter:
    def __init__(self, query: str, weights: dict[str, float]) -> None:
        self._query = query
        words = query_words(query)
        self._names = []
        if 1 < len(words) <= MOST_NAME_WORDS:
            self._names = ["".join(words), "_".join(words)]
        self._weights = {}
        for term, weight in weights.items():
            for form in forms_of(term):
                self._weights[_stem(form)] = weight

    def excerpt(self, text: str, position: int | None, is_prose: bool) -> tuple[str, Match]:
        """An excerpt from one chunk of `text`, or from all of it if `position` is None, and how well it matches."""
        start, part = _chunk_with_margins(text, position)
        lowered = lowered_in_place(part)
        name_at = max((_find_word(lowered, name) for name in self._names), default=-1)
        at, match = self._best_match(part, lowered, name_at)

        query_width = len(self._query) + _AROUND_QUERY_CHARS
        width = max(_PROSE_CHARS if is_prose else _OTHER_CHARS, query_width)
        if len(text) <= width + _SLACK_CHARS:
            return " ".join(text.split()), match
        if match == Match.WORDS:
            centre = self._densest_place(_without_accents(lowered), int(width * _CLUSTER_SHARE))
            return _window(text, start + centre, width), match

        half_query = len(self._query) // 2
        shown = _window(text, start + at + half_query, width)
        has_name_elsewhere = name_at >= 0 and abs(name_at - at) > width * _APART_SHARE
        if match == Match.EXACT and " " in self._query and has_name_elsewhere:
            shown += " " + _window(text, start + name_at + half_query, query_width)
        return shown, match

    def occurs_in(self, text: str) -> bool:
        """Whether a text holds the query, or the stem of any of its terms."""
        lowered = _without_accents(lowered_in_place(text))
        return self._query in text or any(term in lowered for term in self._weights)

    def _best_match(self, part: str, lowered: str, name_at: int) -> tuple[int, Match]:
        at = _find_word(part, self._query)
        if at >= 0:
            return at, Match.EXACT
        if name_at >= 0:
            return name_at, Match.IDENTIFIER
        at = lowered.find(self._query.lower())
        if at >= 0:
            return at, Match.ANY_CASE
        return -1, Match.WORDS

    def _densest_place(self, lowered: str, width: int) -> int:
        """The centre of the stretch of `width` characters whose distinct terms weigh most."""
        places = []
        for term in self._weights:
            for at in _places_of(term, lowered):
                places.append((at, term))
        places.sort()
        inside: Counter[str] = Counter()
        best_score = score = 0.0
        centre = left = 0
        for at, term in places:
            if not inside[term]:
                score += self._weights[term]
            inside[term] += 1
            while at - places[left][0] > width:
                _, leaving = places[left]
                inside[leaving] -= 1
                if not inside[leaving]:
                    score -= self._weights[leaving]
                left += 1
            if score > best_score + _ROUNDING_ERROR:
                best_score = score
                centre = (places[left][0] + at + len(term)) // 2
        return centre


def _stem(word: str) -> str:
    """The index stems its words; a word's start finds the same places here."""
    stem = _SUFFIX.sub("", _without_accents(word))
    if len(stem) < _LEAST_STEM_CHARS:
        return word
    return stem


def _chunk_with_margins(text: str, position: int | None) -> tuple[int, str]:
    """Where it starts, and its text."""
    if position is None:
        return 0, text
    start = max(position * CHUNK_CHARS - OVERLAP_CHARS, 0)
    return start, text[start : (position + 1) * CHUNK_CHARS + 2 * OVERLAP_CHARS]


def _places_of(term: str, lowered: str) -> list[int]:
    places: list[int] = []
    at = lowered.find(term)
    while at >= 0 and len(places) < _MOST_PLACES:
        places.append(at)
        at = lowered.find(term, at + 1)
    # An identifier is indexed without its underscores.
    may_be_identifier = not places and len(term) >= _LEAST_IDENTIFIER_CHARS and "_" in lowered
    if may_be_identifier and term in lowered.replace("_", ""):
        found = re.search("_*".join(map(re.escape, term)), lowered)
        if found:
            places.append(found.start())
    return places


def _without_accents(text: str) -> str:
    """As the index folds it, with every character still in its place."""
    if text.isascii():
        return text
    return text.translate(_BASE_LETTERS)


def _find_word(text: str, word: str) -> int:
    """Where `word` stands on its own, or else where it is part of a longer one."""
    first = at = text.find(word)
    for _ in range(_MOST_PLACES):
        if at < 0:
            break
        end = at + len(word)
        if not (text[at - 1 : at].isalnum() or text[end : end + 1].isalnum()):
            return at
        at = text.find(word, at + 1)
    return first


def _window(text: str, centre: int, width: int) -> str:
    first = max(min(centre - width // 2, len(text) - width), 0)
    last = first + width
    shown = " ".join(text[first:last].split())
    if first:
        shown = "…" + shown
    if last < len(text):
        shown += "…"
    return shown
