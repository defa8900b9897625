"""The part of a hit that is shown: centred on the match, on one line."""

import re
import unicodedata
from collections import defaultdict
from enum import IntEnum

from pageout.conversation.casing import lowered_in_place
from pageout.search.terms import FORMS, query_words
from pageout.search.word_index import CHUNK_CHARS, OVERLAP_CHARS

_PROSE_CHARS, _OTHER_CHARS = 260, 220
_SLACK = 40
_SUFFIX = re.compile(r"(?:ing|ed|es|ies|s|e|y|ly|ion|ions)$")
_MOST_PLACES = 12
_BASE_LETTERS = {code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x250)}


class Match(IntEnum):
    WORDS = 0
    ANY_CASE = 1
    IDENTIFIER = 2
    """The query's words, joined into one name."""
    EXACT = 3


class Excerpter:
    def __init__(self, query: str, weights: dict[str, float]) -> None:
        self.query = query
        words = query_words(query)
        self.spellings = ["".join(words), "_".join(words)] if 1 < len(words) <= 10 else []
        # The index stems its words; a word's start finds the same places here.
        self.weights = {
            (stem if len(stem := _SUFFIX.sub("", _unaccented(form))) > 2 else form): weight
            for term, weight in weights.items()
            for form in FORMS.get(term, [term])
        }

    def excerpt(self, text: str, chunk: int | None, is_prose: bool) -> tuple[str, Match]:
        start = 0 if chunk is None else max(chunk * CHUNK_CHARS - OVERLAP_CHARS, 0)
        part = text if chunk is None else text[start : (chunk + 1) * CHUNK_CHARS + 2 * OVERLAP_CHARS]
        lowered = lowered_in_place(part)
        width = max(_PROSE_CHARS if is_prose else _OTHER_CHARS, len(self.query) + 80)
        exact, named = _find_word(part, self.query), max((_find_word(lowered, s) for s in self.spellings), default=-1)
        places = [(exact, Match.EXACT), (named, Match.IDENTIFIER), (lowered.find(self.query.lower()), Match.ANY_CASE)]
        at, match = next((place for place in places if place[0] >= 0), (-1, Match.WORDS))
        if len(text) <= width + _SLACK:
            return " ".join(text.split()), match
        centre = at + len(self.query) // 2 if match else self._densest(_unaccented(lowered), width * 2 // 3)
        shown = _window(text, start + centre, width)
        if match == Match.EXACT and " " in self.query and named >= 0 and abs(named - at) > width // 4:
            shown += " " + _window(text, start + named + len(self.query) // 2, len(self.query) + 80)
        return shown, match

    def _densest(self, lowered: str, width: int) -> int:
        places: list[tuple[int, str]] = []
        for term in self.weights:
            at = -1
            for _ in range(_MOST_PLACES):
                if (at := lowered.find(term, at + 1)) < 0:
                    break
                places.append((at, term))
            # An identifier is indexed without its underscores.
            if (
                len(term) > 7
                and "_" in lowered
                and not (places and places[-1][1] == term)
                and term in lowered.replace("_", "")
            ):
                places += [
                    (match.start(), term) for match in [re.search("_*".join(map(re.escape, term)), lowered)] if match
                ]
        places.sort()
        inside: dict[str, int] = defaultdict(int)
        best, centre, left, score = 0.0, 0, 0, 0.0
        for at, term in places:
            score += 0 if inside[term] else self.weights[term]
            inside[term] += 1
            while at - places[left][0] > width:
                inside[places[left][1]] -= 1
                score -= 0 if inside[places[left][1]] else self.weights[places[left][1]]
                left += 1
            if score > best + 1e-9:
                best, centre = score, (places[left][0] + at + len(term)) // 2
        return centre


def _unaccented(text: str) -> str:
    """As the index folds it, with every character still in its place."""
    return text if text.isascii() else text.translate(_BASE_LETTERS)


def _find_word(text: str, word: str) -> int:
    """Where `word` stands on its own, or else where it is part of a longer one."""
    first = at = text.find(word)
    for _ in range(_MOST_PLACES):
        if at < 0:
            break
        if not (text[at - 1 : at].isalnum() or text[at + len(word) : at + len(word) + 1].isalnum()):
            return at
        at = text.find(word, at + 1)
    return first


def _window(text: str, centre: int, width: int) -> str:
    first = max(min(centre - width // 2, len(text) - width), 0)
    last = first + width
    return f"{'…' if first else ''}{' '.join(text[first:last].split())}{'…' if last < len(text) else ''}"
