"""Which of the user's turns to keep when not all of them can be, in any language.

A standing rule is short and unlike the turns around it. Known wordings of rules only add to that.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from math import log
from typing import TypedDict

from pageout.conversation.text_cache import cached_if_short
from pageout.heuristics.rules import FIRM_RULE, NO_RULE, POSSIBLE_RULE
from pageout.heuristics.subjects import subjects_of

_TURNS_CACHED, _MOST_CACHED_CHARS = 1_000, 300
_NEWEST_FIRST = 6
_WORDING_WEIGHTS = {NO_RULE: 1.0, POSSIBLE_RULE: 1.3, FIRM_RULE: 4.0}
_LEAST_NOVELTY = 0.05
_LABEL_BYTES = 120
_RECENT_TURNS = 20
_RECENCY_BONUS = 3.0
# A word that more turns than this share does not show that two of them are about the same thing.
_COMMON_SHARE, _LEAST_COMMON_TURNS = 0.1, 4
_SEQUELS = {NO_RULE: 1, POSSIBLE_RULE: 2, FIRM_RULE: 3}


class Turn(TypedDict):
    number: int
    text: str
    """The whole turn, or for a long one its start, its rules and its end."""
    chars: int
    firmness: int
    step: int
    day: str
    speaker: str
    occasion: str
    """For words that came as a tool's result: what the user did, such as "answered"."""


class Importance:
    def __init__(self, turns: list[Turn]) -> None:
        self._turns = turns
        self._subjects = [_subjects_of_turn(turn["text"]) for turn in turns]
        self._holders: dict[str, list[int]] = defaultdict(list)
        for index, subjects in enumerate(self._subjects):
            for subject in subjects:
                self._holders[subject].append(index)
        self._rarity = {}
        for subject, holders in self._holders.items():
            self._rarity[subject] = log((len(turns) + 1) / len(holders)) / log(len(turns) + 1)

    def groups(self, only_rules: bool = False) -> Iterator[list[Turn]]:
        """Each turn, most important first, after the later turns that may change or revoke it."""
        for index in self._ranked:
            if not only_rules or self._turns[index]["firmness"] == FIRM_RULE:
                yield [self._turns[one] for one in sorted(self._with_sequels(index), reverse=True)]

    @cached_property
    def _ranked(self) -> list[int]:
        newest_first = list(reversed(range(len(self._turns))))
        last_said = {turn["text"]: index for index, turn in enumerate(self._turns)}

        def rank(index: int) -> tuple[bool, bool, float]:
            turn = self._turns[index]
            return last_said[turn["text"]] != index, turn["chars"] > len(turn["text"]), -self._worth(index)

        ranked = [*newest_first[:_NEWEST_FIRST], *newest_first[-1:], *sorted(newest_first, key=rank)]
        return list(dict.fromkeys(ranked))

    def _worth(self, index: int) -> float:
        """For its size."""
        turn, subjects = self._turns[index], self._subjects[index]
        novelty = sum(sorted(map(self._rarity.__getitem__, subjects))) / (len(subjects) + 1)
        recency = 1 + _RECENCY_BONUS / (1 + (len(self._turns) - index) / _RECENT_TURNS)
        size = _LABEL_BYTES + len(turn["text"].encode(errors="replace"))
        return _WORDING_WEIGHTS[turn["firmness"]] * (_LEAST_NOVELTY + novelty**2) * recency / size

    def _with_sequels(self, first: int) -> set[int]:
        """A sequel that is worded as a rule brings its own sequels."""
        group = {first}
        waiting = [first]
        while waiting:
            for sequel in set(self._sequels(waiting.pop())) - group:
                group.add(sequel)
                if self._turns[sequel]["firmness"] == FIRM_RULE:
                    waiting.append(sequel)
        return group

    def _sequels(self, index: int) -> list[int]:
        """The later turns that share most of this one's uncommon words."""
        most_holders = max(_LEAST_COMMON_TURNS, _COMMON_SHARE * len(self._turns))
        overlap: Counter[int] = Counter()
        for subject in self._subjects[index]:
            holders = self._holders[subject]
            if len(holders) <= most_holders:
                weight = round(100 * self._rarity[subject])
                overlap.update(dict.fromkeys(holders[holders.index(index) + 1 :], weight))
        closest = sorted(overlap, key=lambda later: (-overlap[later], -later))
        return closest[: _SEQUELS[self._turns[index]["firmness"]]]


@cached_if_short(_TURNS_CACHED, _MOST_CACHED_CHARS)
def _subjects_of_turn(text: str) -> set[str]:
    """Each compaction of a session ranks mostly the same turns."""
    return subjects_of(text)


def thin_out(turns: list[Turn], count: int) -> list[Turn]:
    """About `count` of the turns: the newest third of that, and the most important of the rest."""
    kept = {turn["number"] for turn in turns[-count // 3 :]}
    for group in Importance(turns).groups():
        if len(kept) >= count:
            break
        kept.update(turn["number"] for turn in group)
    return [turn for turn in turns if turn["number"] in kept]
