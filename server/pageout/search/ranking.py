"""Rank chunks for a query.

A full-text index's own ranking counts each word across the whole store on every query. Counting here, within the
sessions that are asked for, keeps a session's search as fast in a large store as in a small one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import log

from pageout.archive.chunks import KIND_MASK, KINDS, NUMBER_SHIFT
from pageout.protocols import ChunkIndex
from pageout.search.terms import QUESTION, SPEAKER, forms_of, query_terms
from pageout.search.word_index import DIALOGUE

NEARBY = KIND_MASK
"""The kind of a chunk that was not matched, and stands for the turn next to one that was."""
_DIALOGUE_KINDS = frozenset(map(KINDS.index, DIALOGUE))

_MOST_PER_TERM = 2_000
_IDENTIFIER_WEIGHT = 2.0
_COMMON_WEIGHT = 0.65
# A term is common if it is in more than one entry in this many, and in more than a few.
_COMMON_ONE_IN = 10
_FEW_CHUNKS = 5

# An answer rarely repeats the words of its question, and a topic runs over several turns.
_ANSWER_WEIGHT = 0.95
_CLOSE_WEIGHT = 0.6
_CLOSE_TURNS = 2
_TOPIC_WEIGHT = 0.2
_TOPIC_TURNS = 8
_MOST_TURNS_PER_WORD = 150
_SPEAKER_SCORE = 3.2
_QUESTION_SCORE = -0.7


@dataclass
class Ranking:
    chunk_ids: list[int]
    """Best first."""
    weights: dict[str, float]
    """The query's terms that occur at all."""
    partial: bool


class Ranker:
    """Ranks one query. `entry_count` is that of the sessions searched, and `in_scope` filters chunk ids."""

    def __init__(self, index: ChunkIndex, entry_count: int, in_scope: Callable[[list[int]], list[int]]) -> None:
        self._index = index
        self._size = entry_count + 1
        self._in_scope = in_scope
        self._matches: dict[str, list[int]] = {}
        self._capped: set[str] = set()
        """The words of which only the newest chunks were read."""
        self._weights: dict[str, float] = {}
        self._scores: dict[int, float] = defaultdict(float)

    def rank(self, query: str) -> Ranking:
        words, identifiers = query_terms(query)
        self._find_matches(words, identifiers)
        scores = self._scores
        for term, chunk_ids in self._matches.items():
            weight = self._weights[term] = self._weigh(term, term in identifiers)
            for chunk_id in chunk_ids:
                scores[chunk_id] += weight
        if len(words) > 1 and " " in query:
            self._score_dialogue([word for word in words if word in self._matches])
        # Of equal scores, the newest comes first.
        ranked = sorted(sorted(scores), key=scores.__getitem__)[::-1]
        return Ranking(ranked, self._weights, partial=bool(self._capped))

    def _find_matches(self, words: list[str], identifiers: list[str]) -> None:
        found = {term: self._matching(forms_of(term)) for term in (*words, *identifiers)}
        self._capped = {word for word in words if len(found[word]) == _MOST_PER_TERM}
        if self._capped and len(words) > 1:
            # The chunks that have every word must not be missed for their age.
            complete = self._index.matching(words, _MOST_PER_TERM, require_all=True)
            for word in self._capped:
                found[word] = list({*found[word], *complete})
        for term, chunk_ids in found.items():
            in_scope = self._in_scope(chunk_ids)
            if in_scope:
                self._matches[term] = in_scope

    def _matching(self, terms: list[str]) -> list[int]:
        return self._index.matching(terms, _MOST_PER_TERM)

    def _weigh(self, term: str, is_identifier: bool) -> float:
        rarity = log(1 + self._size / len(self._matches[term]))
        if is_identifier:
            return rarity * _IDENTIFIER_WEIGHT
        if self._is_common(term):
            return rarity * _COMMON_WEIGHT
        return rarity

    def _is_common(self, term: str) -> bool:
        return term in self._capped or len(self._matches[term]) > max(self._size / _COMMON_ONE_IN, _FEW_CHUNKS)

    def _score_dialogue(self, words: list[str]) -> None:
        """Turns of the dialogue also score by the turns around them, and by who speaks."""
        turns = _dialogue_turns(self._scores)
        if not turns:
            return
        questions = {chunk_id >> NUMBER_SHIFT for chunk_id in self._matching([QUESTION])}
        turns_by_word = self._turns_of_rare_words(words)
        for found in turns_by_word.values():
            for turn in _around(found, _CLOSE_TURNS) - turns.keys():
                turns[turn] = turn << NUMBER_SHIFT | NEARBY
        for word, found in turns_by_word.items():
            self._score_neighbours(self._weights[word], found, turns, questions)
        for turn in questions & turns.keys():
            self._scores[turns[turn]] += _QUESTION_SCORE
        for chunk_id in self._matching([SPEAKER + word for word in words]):
            if chunk_id in self._scores:
                self._scores[chunk_id] += _SPEAKER_SCORE

    def _turns_of_rare_words(self, words: list[str]) -> dict[str, set[int]]:
        turns_by_word = {}
        for word in words:
            if self._is_common(word):
                continue
            found = set(_dialogue_turns(self._matches[word]))
            if len(found) <= _MOST_TURNS_PER_WORD:
                turns_by_word[word] = found
        return turns_by_word

    def _score_neighbours(self, weight: float, found: set[int], turns: dict[int, int], questions: set[int]) -> None:
        """Give the turns around those that hold a word a share of its weight."""
        close = _around(found, _CLOSE_TURNS)
        for turn in (_around(found, _TOPIC_TURNS) & turns.keys()) - found:
            if turn - 1 in found and turn - 1 in questions:
                share = _ANSWER_WEIGHT
            elif turn in close:
                share = _CLOSE_WEIGHT
            else:
                share = _TOPIC_WEIGHT
            self._scores[turns[turn]] += weight * share


def _dialogue_turns(chunk_ids: Iterable[int]) -> dict[int, int]:
    """One chunk of each turn among them. A turn is known by the part of the id that holds session and entry."""
    return {chunk_id >> NUMBER_SHIFT: chunk_id for chunk_id in chunk_ids if chunk_id & KIND_MASK in _DIALOGUE_KINDS}


def _around(turns: set[int], distance: int) -> set[int]:
    around: set[int] = set()
    for turn in turns:
        around.update(range(turn - distance, turn + distance + 1))
    return around
