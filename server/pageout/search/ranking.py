"""Rank chunks for a query.

FTS5's own ranking counts each word across the whole store on every query. Counting here, within the sessions that
are asked for, keeps a session's search as fast in a large store as in a small one.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from math import log

from pageout.archive.chunks import KINDS, NUMBER_SHIFT
from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.protocols import Connection
from pageout.search.terms import FORMS, QUESTION, SPEAKER, query_terms
from pageout.search.word_index import DIALOGUE

_MOST_PER_TERM = 2_000
_IDENTIFIER_WEIGHT, _COMMON_WEIGHT = 2.0, 0.65
_PROSE = frozenset(map(KINDS.index, DIALOGUE))
NEARBY = 15
"""The kind of a row that was not matched, and stands for the turn next to one that was."""
# An answer rarely repeats the words of its question, and a topic runs over several turns.
_ANSWER, _CLOSE, _SAME_TOPIC = 0.95, 0.6, 0.2
_CLOSE_TURNS, _TOPIC_TURNS = 2, 8
_BY_SPEAKER, _IS_QUESTION = 3.2, -0.7
_MOST_SEEDS = 150


@dataclass
class Ranking:
    rowids: list[int]
    """Best first."""
    weights: dict[str, float]
    """The query's terms that occur at all."""
    partial: bool


class Ranker:
    def __init__(
        self, connection: Connection, sessions: list[SessionInfo], kinds: tuple[Kind, ...], tool: str | None
    ) -> None:
        self.index = connection.chunk_index(sessions, kinds, tool)
        self.size = sum(row.last for row in sessions) + 1

    def rank(self, query: str, in_scope: Callable[[list[int]], list[int]]) -> Ranking:
        words, identifiers = query_terms(query)
        matches = {term: self._matching(*FORMS.get(term, [term])) for term in (*words, *identifiers)}
        capped = [word for word in words if len(matches[word]) == _MOST_PER_TERM]
        if capped and len(words) > 1:
            # Of a common word only the newest rows were read, but the rows that have every word must be complete.
            complete = self._matching(*words, joined="AND")
            matches |= {word: list({*matches[word], *complete}) for word in capped}
        matches = {term: rows for term, found in matches.items() if (rows := in_scope(found))}
        common = {term for term, rows in matches.items() if term in capped or len(rows) > max(self.size / 10, 5)}
        weights = {term: log(1 + self.size / len(rows)) for term, rows in matches.items()}
        scores: dict[int, float] = defaultdict(float)
        for term, rows in matches.items():
            weights[term] *= _IDENTIFIER_WEIGHT if term in identifiers else _COMMON_WEIGHT if term in common else 1
            weight = weights[term]
            for rowid in rows:
                scores[rowid] += weight
        if len(words) > 1 and " " in query:
            self._add_context(scores, {term: matches[term] for term in words if term in matches}, common, weights)
        ranked = sorted(sorted(scores), key=scores.__getitem__)[::-1]
        return Ranking(ranked, weights, bool(capped))

    def _add_context(
        self, scores: dict[int, float], matches: dict[str, list[int]], common: set[str], weights: dict[str, float]
    ) -> None:
        """Turns of the dialogue also score by the turns around them, and by who speaks."""
        turns = {rowid >> NUMBER_SHIFT: rowid for rowid in scores if rowid & 15 in _PROSE}
        if not turns:
            return
        questions = {rowid >> NUMBER_SHIFT for rowid in self._matching(QUESTION)}
        seeds = {
            term: {rowid >> NUMBER_SHIFT for rowid in rows if rowid & 15 in _PROSE}
            for term, rows in matches.items()
            if term not in common
        }
        seeds = {term: found for term, found in seeds.items() if len(found) <= _MOST_SEEDS}
        close = {term: _around(found, _CLOSE_TURNS) for term, found in seeds.items()}
        for turn in set().union(*close.values()) - turns.keys():
            turns[turn] = turn << NUMBER_SHIFT | NEARBY
        for term, found in seeds.items():
            for turn in (_around(found, _TOPIC_TURNS) & turns.keys()) - found:
                answers = turn - 1 in found and turn - 1 in questions
                scores[turns[turn]] += weights[term] * (
                    _ANSWER if answers else _CLOSE if turn in close[term] else _SAME_TOPIC
                )
        for turn in questions & turns.keys():
            scores[turns[turn]] += _IS_QUESTION
        for rowid in self._matching(*(SPEAKER + word for word in matches)):
            if rowid in scores:
                scores[rowid] += _BY_SPEAKER

    def _matching(self, *terms: str, joined: str = "OR") -> list[int]:
        return self.index.matching(terms, _MOST_PER_TERM, require_all=joined == "AND")


def _around(turns: set[int], distance: int) -> set[int]:
    return set().union(*(range(turn - distance, turn + distance + 1) for turn in turns))
