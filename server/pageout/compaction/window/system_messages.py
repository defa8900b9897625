"""Which system messages from the middle of a history still hold."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.ties import CUMULATIVE
from pageout.protocols import Wire

# So many texts that differ only in their numbers, and take this much of the budget, are one reminder with a counter.
_SHORTEST_SERIES = 10
_SHARE_OF_A_SERIES = 0.02
_NUMBER = re.compile(r"\d+")


class SystemMessages:
    """Divides a history's system entries into the prompt, those that hold, and those that are superseded."""

    def __init__(self, entries: list[Entry], wire: Wire, budget: int) -> None:
        self.leading = list(takewhile(lambda entry: entry.is_system, entries))
        rest = entries[len(self.leading) :]
        gone = _superseded(rest, wire)
        remaining = [entry for entry in rest if entry.is_system and id(entry) not in gone]
        self.older_reminders = _older_in_series(remaining, wire, budget)
        """Those that go although no later one says quite the same."""
        gone.update(map(id, self.older_reminders))
        self.history = [*self.leading, *_without(rest, gone)]
        """The history without the superseded ones."""
        self.later = [entry for entry in self.history[len(self.leading) :] if entry.is_system]


def _superseded(entries: list[Entry], wire: Wire) -> set[int]:
    """The ids of those that have expired, that a later one repeats, or whose setting a later one replaces."""
    gone = set()
    seen = set()
    user_role_follows = False
    for entry in reversed(entries):
        if entry.role == "user":
            user_role_follows = True
        if not entry.is_system:
            continue
        ties = wire.ties(entry)
        subject = ties.setting or entry.text, ties.expires
        is_replaced = subject in seen and ties.setting != CUMULATIVE and not entry.hidden_tokens
        if is_replaced or (ties.expires and user_role_follows):
            gone.add(id(entry))
        seen.add(subject)
    return gone


def _older_in_series(entries: list[Entry], wire: Wire, budget: int) -> list[Entry]:
    by_wording = defaultdict(list)
    for entry in entries:
        if not wire.ties(entry).setting:
            by_wording[_NUMBER.sub("0", entry.text)].append(entry)
    older = []
    for series in by_wording.values():
        if len(series) >= _SHORTEST_SERIES and tokens.total(series) > budget * _SHARE_OF_A_SERIES:
            older += series[:-1]
    return older


def _without(entries: list[Entry], gone: set[int]) -> list[Entry]:
    """Where a message loses its first block, the next one opens it."""
    kept = []
    lost_opening = False
    for entry in entries:
        if id(entry) in gone:
            lost_opening = lost_opening or entry.opens
            continue
        if lost_opening and not entry.opens:
            entry = replace(entry, opens=True)
        lost_opening = False
        kept.append(entry)
    return kept


def with_system(system: list[Entry], entries: list[Entry]) -> list[Entry]:
    """Put system entries where Anthropic takes them: after the user's turn, and straight before the model's."""
    from_user = list(takewhile(lambda entry: entry.role == "user", entries))
    return [*from_user, *system, *entries[len(from_user) :]]
