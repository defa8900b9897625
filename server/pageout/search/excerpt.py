"""The part of a hit that is shown: centred on the match, on one line."""

import re
from enum import IntEnum

from pageout.archive.chunks import Chunk, Source
from pageout.conversation.casing import lowered_in_place
from pageout.search.chunking import chunk_span, last_break
from pageout.search.languages import without_accents
from pageout.search.query import MOST_NAME_WORDS, Word, spelled_words

_PROSE_CHARS = 360
_OTHER_CHARS = 240
_AROUND_QUERY_CHARS = 80
# The query's text may reach over the edge of a chunk.
_MARGIN_CHARS = 100
# How far an excerpt's edge may move to fall between lines or words.
_EDGE_CHARS = 30
# A text that is only this much too long is shown whole.
_SLACK_CHARS = 40
# As shares of an excerpt's width: how close terms must be to count together, and how far a second match must be.
_CLUSTER_SHARE = 2 / 3
_APART_SHARE = 1 / 4

_LEAST_IDENTIFIER_CHARS = 8
_MOST_PLACES = 12
_ROUNDING_ERROR = 1e-9


class Match(IntEnum):
    WORDS = 0
    ANY_CASE = 1
    IDENTIFIER = 2
    """The query's words, joined into one name."""
    EXACT = 3


class Excerpter:
    def __init__(self, query: str, weights: dict[Word, float]) -> None:
        self.query = query
        words = spelled_words(query)
        self._names = []
        if 1 < len(words) <= MOST_NAME_WORDS:
            self._names = ["".join(words), "_".join(words)]
        self._weights = {}
        for word, weight in weights.items():
            for start in word.starts:
                self._weights[start] = weight

    def excerpt(self, text: str, chunk: Chunk | None, is_prose: bool) -> tuple[str, Match]:
        """An excerpt from one chunk of `text`, or from any part of it, and how well it matches."""
        first, last = 0, len(text)
        if chunk:
            first, last = chunk_span(text, chunk.source, chunk.position)
        start = max(first - _MARGIN_CHARS, 0)
        part = text[start : last + _MARGIN_CHARS]
        lowered = lowered_in_place(part)
        name_at = max((_find_word(lowered, name) for name in self._names), default=-1)
        at, match = self._best_match(part, lowered, name_at)

        query_width = len(self.query) + _AROUND_QUERY_CHARS
        width = max(_PROSE_CHARS if is_prose else _OTHER_CHARS, query_width)
        if len(text) <= width + _SLACK_CHARS:
            return " ".join(text.split()), match
        if match == Match.WORDS and chunk and chunk.source == Source.SAID:
            return _shown(text, first, last), match
        if match == Match.WORDS:
            centre = self._densest_place(without_accents(lowered), int(width * _CLUSTER_SHARE))
            return _window(text, start + centre, width), match

        half_query = len(self.query) // 2
        shown = _window(text, start + at + half_query, width)
        has_name_elsewhere = name_at >= 0 and abs(name_at - at) > width * _APART_SHARE
        if match == Match.EXACT and " " in self.query and has_name_elsewhere:
            shown += " " + _window(text, start + name_at + half_query, query_width)
        return shown, match

    def occurs_in(self, text: str) -> bool:
        """Whether a text holds the query, or the stem of any of its terms."""
        lowered = without_accents(lowered_in_place(text))
        return self.query in text or any(term in lowered for term in self._weights)

    def _best_match(self, part: str, lowered: str, name_at: int) -> tuple[int, Match]:
        at = _find_word(part, self.query)
        if at >= 0:
            return at, Match.EXACT
        if name_at >= 0:
            return name_at, Match.IDENTIFIER
        at = lowered.find(self.query.lower())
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
        inside = dict.fromkeys(self._weights, 0)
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
    if first:
        first = last_break(text, max(first - _EDGE_CHARS, 0), first)
    if last < len(text):
        last = last_break(text, last, last + _EDGE_CHARS)
    return _shown(text, first, last)


def _shown(text: str, first: int, last: int) -> str:
    shown = " ".join(text[first:last].split())
    if first:
        shown = "…" + shown
    if last < len(text):
        shown += "…"
    return shown
