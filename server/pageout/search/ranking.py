"""Rank chunks for a query.

FTS5's own ranking counts each word across the whole store on every query. Counting here, within the sessions that
are asked for, keeps a session's search as fast in a large store as in a small one.
"""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from math import log

from pageout.conversation.entry import Kind
from pageout.search.terms import query_terms
from pageout.search.word_index import KINDS, NUMBER_SHIFT, SESSION_SHIFT
from pageout.store.indexing import SessionRow

_MOST_PER_TERM = 2_000
_IDENTIFIER_WEIGHT = 2.0
_PROSE = (KINDS.index("user"), KINDS.index("assistant"))
# An answer rarely repeats the words of the question next to it.
_NEIGHBOURS = ((1, 0.6), (-1, 0.35), (2, 0.35), (-2, 0.3))


@dataclass
class Ranking:
    rowids: list[int]
    """Best first, one chunk to an entry."""
    weights: dict[str, float]
    """The query's terms that occur at all."""
    partial: bool


class Ranker:
    def __init__(
        self, db: sqlite3.Connection, sessions: list[SessionRow], kinds: tuple[Kind, ...], tool: str | None
    ) -> None:
        self.db = db
        ids = sorted(row.id for row in sessions)
        self.size = sum(row.last for row in sessions) + 1
        self.where = f"rowid between {ids[0] << SESSION_SHIFT} and {(ids[-1] + 1 << SESSION_SHIFT) - 1}"
        self.values: dict[str, object] = {"ids": json.dumps(ids), "tool": tool}
        if ids[-1] - ids[0] >= len(ids):
            self.where += f" and rowid >> {SESSION_SHIFT} in (select value from json_each(:ids))"
        if kinds:
            self.where += f" and rowid & 15 in ({', '.join(str(KINDS.index(kind)) for kind in kinds)})"
        if tool:
            self.where += (
                f" and exists (select 1 from entries where session = words.rowid >> {SESSION_SHIFT}"
                f" and n = words.rowid >> {NUMBER_SHIFT} & 0xFFFFFF and tool = :tool collate nocase)"
            )

    def rank(self, query: str) -> Ranking:
        words, identifiers = query_terms(query)
        matches = {term: self._matching(f'"{term}"') for term in (*words, *identifiers)}
        common = [word for word in words if len(matches[word]) == _MOST_PER_TERM]
        if common and len(words) > 1:
            # Of a common word only the newest rows were read, but the rows that have every word must be complete.
            complete = self._matching(" AND ".join(f'"{word}"' for word in words))
            matches |= {word: list({*matches[word], *complete}) for word in common}
        weights = {
            term: log(1 + self.size / len(rows))
            * (_IDENTIFIER_WEIGHT if term in identifiers else 0.5 if term in common else 1)
            for term, rows in matches.items()
            if rows
        }
        scores: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for rowid, share in _with_neighbours(matches[term]).items():
                scores[rowid] += weight * share
        best = {rowid >> NUMBER_SHIFT: rowid for rowid in sorted(sorted(scores), key=scores.__getitem__)}
        return Ranking(sorted(sorted(best.values()), key=scores.__getitem__)[::-1], weights, bool(common))

    def _matching(self, expression: str) -> list[int]:
        rows = f"select rowid from words where words match :match and {self.where} order by rowid desc"
        sql = f"select json_group_array(rowid) from ({rows} limit {_MOST_PER_TERM})"
        found: list[int] = json.loads(self.db.execute(sql, self.values | {"match": expression}).fetchone()[0])
        return found


def _with_neighbours(rowids: list[int]) -> dict[int, float]:
    shares: dict[int, float] = {}
    for rowid in rowids:
        if rowid & 15 in _PROSE:
            for distance, share in _NEIGHBOURS:
                # Turns alternate, so the neighbour is taken to be of the other kind; one that is not is skipped later.
                kind = rowid & 15 if distance % 2 == 0 else sum(_PROSE) - (rowid & 15)
                neighbour = (rowid >> NUMBER_SHIFT) + distance << NUMBER_SHIFT | kind
                shares[neighbour] = max(shares.get(neighbour, 0.0), share)
    return shares | dict.fromkeys(rowids, 1.0)
