"""Rank chunks for a query.

A full-text index's own ranking counts each word across the whole store on every query. Counting here, within the
sessions that are asked for, keeps a session's search as fast in a large store as in a small one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import groupby
from math import log

from pageout.archive.chunks import (
    KIND_MASK,
    KINDS,
    NUMBER_MASK,
    NUMBER_SHIFT,
    SESSION_SHIFT,
    SOURCE_MASK,
    SOURCE_SHIFT,
    Source,
)
from pageout.archive.records import SessionInfo
from pageout.search.candidates import Candidates, Matches
from pageout.search.query import Word, Wording
from pageout.search.surroundings import Surroundings

_SOURCE_WEIGHTS = {Source.SAID: 1.0, Source.SHORT: 0.6, Source.LONG: 0.4, Source.COPY: 0.2}
_IDENTIFIER_WEIGHT = 2.0
# A word that fills the files that were read may still be rare in what was said.
_COUNT_OUTSIDE_PROSE = 0.3
_COMMON_WEIGHT = 0.65
# A word is common if more prose than one entry in this many has it, and more than a little.
_COMMON_ONE_IN = 10
_FEW_CHUNKS = 5

_MOST_CHUNKS_TO_SHARE = 150
_BEST_CHUNKS_SURROUNDED = 10
# Plans and subagents' reports are long, and their gist comes back in the dialogue.
_REPORT_WEIGHT = 0.7
_REPORT_KINDS = (KINDS.index("call"), KINDS.index("result"))
_NEWEST_BONUS = 0.15
_USER = KINDS.index("user")
_ASKED_USER_WEIGHT = 1.5
# For the first or last turns, where a question asks about the start or the end.
_END_SCORES = (3.0, 1.8, 1.1, 0.6)


@dataclass
class Ranking:
    scores: dict[int, float]
    """By chunk id."""
    weights: dict[Word, float]
    """The query's words that occur at all."""
    partial: bool
    without_words: set[int] = field(default_factory=set)
    """The chunks that have a score although they hold none of the words."""


def rank(candidates: Candidates, wording: Wording) -> Ranking:
    found = candidates.of_words(wording.words)
    size = sum(info.last for info in candidates.sessions) + 1
    weights = {word: _weight(word, matches, size) for word, matches in found.items()}
    scores: dict[int, float] = defaultdict(float)
    ranking = Ranking(scores, weights, partial=any(matches.is_capped for matches in found.values()))

    for word, matches in found.items():
        weight = weights[word]
        for chunk_id in matches.said:
            # Most are new, and then `get` is faster than the default.
            scores[chunk_id] = scores.get(chunk_id, 0.0) + weight
    if wording.is_phrase and scores:
        with_words = set(scores)
        rare = [(weights[word], matches.said) for word, matches in found.items() if _is_rare(matches, size)]
        _score_dialogue(scores, candidates, wording, rare)
        ranking.without_words = scores.keys() - with_words
        favour(scores, candidates.sessions, wording)

    for word, matches in found.items():
        by_source = [weights[word] * _SOURCE_WEIGHTS[source] for source in Source]
        for chunk_id in matches.other:
            scores[chunk_id] = scores.get(chunk_id, 0.0) + by_source[chunk_id >> SOURCE_SHIFT & SOURCE_MASK]
    return ranking


def _weight(word: Word, matches: Matches, size: int) -> float:
    rarity = log(1 + size / (len(matches.said) + _COUNT_OUTSIDE_PROSE * len(matches.other)))
    if word.is_identifier:
        return rarity * _IDENTIFIER_WEIGHT
    if matches.is_capped or _is_common(matches, size):
        return rarity * _COMMON_WEIGHT
    return rarity


def _is_common(matches: Matches, size: int) -> bool:
    return len(matches.said) > max(size / _COMMON_ONE_IN, _FEW_CHUNKS)


def _is_rare(matches: Matches, size: int) -> bool:
    return 0 < len(matches.said) <= _MOST_CHUNKS_TO_SHARE and not _is_common(matches, size)


def _score_dialogue(
    scores: dict[int, float], candidates: Candidates, wording: Wording, rare: list[tuple[float, list[int]]]
) -> None:
    if not rare and not wording.is_question:
        return
    dialogue = candidates.dialogue(around=nlargest(_BEST_CHUNKS_SURROUNDED, scores, key=scores.__getitem__))
    Surroundings(dialogue.turns, dialogue.questions).add_to(scores, rare)
    if len(candidates.sessions) > 1:
        return
    turns = dialogue.turns
    if wording.asks_about_user:
        turns = [chunk_id for chunk_id in turns if chunk_id & KIND_MASK == _USER]
    if wording.asks_about_start and dialogue.is_whole:
        _score_in_order(scores, turns)
    if wording.asks_about_end:
        _score_in_order(scores, turns[::-1])


def _score_in_order(scores: dict[int, float], turns: list[int]) -> None:
    for chunk_id, score in zip(turns, _END_SCORES, strict=False):
        scores[chunk_id] += score


def favour(scores: dict[int, float], sessions: Sequence[SessionInfo], wording: Wording) -> None:
    """Weigh prose by who said it and when. What was said later may have replaced what was said before."""
    by_kind = [1.0] * len(KINDS)
    for kind in _REPORT_KINDS:
        by_kind[kind] = _REPORT_WEIGHT
    if wording.asks_about_user:
        by_kind[_USER] = _ASKED_USER_WEIGHT
    # Each session's place from the oldest, and its length.
    places = {info.id: (place, info.last) for place, info in enumerate(reversed(sessions))}
    for chunk_id in scores:
        place, last = places[chunk_id >> SESSION_SHIFT]
        lateness = (place + (chunk_id >> NUMBER_SHIFT & NUMBER_MASK) / last) / len(sessions)
        scores[chunk_id] *= by_kind[chunk_id & KIND_MASK] * (1 + _NEWEST_BONUS * lateness)


def best_first(scores: dict[int, float], sessions: Sequence[SessionInfo]) -> Iterator[int]:
    """Of equal scores, the newest comes first. `sessions` start with the one last appended to."""
    places = {info.id: place for place, info in enumerate(sessions)}
    by_score = sorted(scores, key=scores.__getitem__, reverse=True)
    # Only the first few are read, so only their ties are settled.
    for _, equals in groupby(by_score, scores.__getitem__):
        newest_first = sorted(equals, reverse=True)
        if len(sessions) > 1:
            newest_first.sort(key=lambda chunk_id: places[chunk_id >> SESSION_SHIFT])
        yield from newest_first
