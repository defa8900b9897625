"""Score prose by what stands around it. An answer rarely repeats its question, and a topic runs over several turns.

An entry is known here by the high bits of its chunks' ids, which hold its session and number.
"""

from collections import defaultdict

from pageout.archive.chunks import NUMBER_SHIFT

# The shares of a word's weight that go to prose which does not hold it.
_SAME_ENTRY_SHARE = 0.2
_ANSWER_SHARE = 0.95
_CLOSE_SHARE = 0.5
_CLOSE_TURNS = 2
_TOPIC_SHARE = 0.2
_TOPIC_TURNS = 8
# Turns that are further apart than this many entries are no neighbours.
_MOST_ENTRIES_APART = 400


def _shares_by_distance() -> list[tuple[int, float]]:
    shares = []
    for distance in range(1, _TOPIC_TURNS + 1):
        share = _CLOSE_SHARE if distance <= _CLOSE_TURNS else _TOPIC_SHARE
        shares += [(distance, share), (-distance, share)]
    return shares


_SHARES_BY_DISTANCE = _shares_by_distance()


class Surroundings:
    """`turns` are the first chunks of the dialogue's turns, in order. `questions` are those that end by asking."""

    def __init__(self, turns: list[int], questions: list[int]) -> None:
        self._turns = turns
        self._entries = [chunk_id >> NUMBER_SHIFT for chunk_id in turns]
        self._places = {entry: place for place, entry in enumerate(self._entries)}
        self._questions = {chunk_id >> NUMBER_SHIFT for chunk_id in questions}

    def add_to(self, scores: dict[int, float], words: list[tuple[float, list[int]]]) -> None:
        """`words` pairs each word's weight with the chunks that hold it. A turn close to one of those gets a score."""
        shares = [self._shares(holders) for _, holders in words]
        with_a_share = set[int]().union(*shares)
        chunks: dict[int, set[int]] = defaultdict(set)
        for chunk_id in scores:
            if chunk_id >> NUMBER_SHIFT in with_a_share:
                chunks[chunk_id >> NUMBER_SHIFT].add(chunk_id)
        for by_entry in shares:
            for entry, share in by_entry.items():
                if share >= _CLOSE_SHARE:
                    chunks[entry].add(self._turns[self._places[entry]])
        for (weight, holders), by_entry in zip(words, shares, strict=True):
            for entry in by_entry.keys() & chunks.keys():
                for chunk_id in chunks[entry].difference(holders):
                    scores[chunk_id] += weight * by_entry[entry]

    def _shares(self, holders: list[int]) -> dict[int, float]:
        """By entry, the share that it gets of a word that these chunks hold."""
        own = {chunk_id >> NUMBER_SHIFT for chunk_id in holders}
        shares: dict[int, float] = {}
        for entry in own & self._places.keys():
            place = self._places[entry]
            for distance, share in _SHARES_BY_DISTANCE:
                if not 0 <= place + distance < len(self._entries):
                    continue
                other = self._entries[place + distance]
                if distance == 1 and entry in self._questions:
                    share = _ANSWER_SHARE
                if share > shares.get(other, 0) and abs(other - entry) <= _MOST_ENTRIES_APART:
                    shares[other] = share
        return shares | dict.fromkeys(own, _SAME_ENTRY_SHARE)
