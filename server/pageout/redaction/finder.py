"""The rules that find secrets, and which of them a text needs."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from pageout.redaction.secret import Secret


class Finder(NamedTuple):
    markers: Sequence[str]
    """In lower case. It finds nothing in a text that holds none of them."""
    find: Callable[[str, str], Iterable[Secret]]
    """Takes the text, and the same in lower-case ASCII."""


class Finders:
    """One pass looks for all the markers, and most texts hold none."""

    def __init__(self, finders: Sequence[Finder]) -> None:
        self._finders = finders
        markers: list[bytes] = []
        self._owners = []
        for place, finder in enumerate(finders):
            markers += map(str.encode, finder.markers)
            self._owners += [place] * len(finder.markers)
        self._search = BytesAhoCorasick(markers, implementation=Implementation.DFA).find_matches_as_indexes

    def marked_in(self, lowered: bytes) -> list[Finder]:
        """In the order in which they were given."""
        matches = self._search(lowered, overlapping=True)
        if not matches:
            return []
        places = {self._owners[marker] for marker, _, _ in matches}
        return [self._finders[place] for place in sorted(places)]
