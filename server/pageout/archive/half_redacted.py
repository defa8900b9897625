"""Find what is left of a text after redaction took only a part of it."""

from collections.abc import Iterator

from pageout.redaction.placeholders import PLACEHOLDER

# Fewer characters beside a placeholder are there by chance.
_LEAST_LEFT_CHARS = 3


def remains_of(text: str, stored: str) -> Iterator[str]:
    """Each placeholder in `stored` that has the start of `text` before it or its end after it, with those parts."""
    for placeholder in PLACEHOLDER.finditer(stored):
        before = _start_that_ends(text, stored, placeholder.start())
        after = _end_that_starts(text, stored, placeholder.end())
        if before + after >= _LEAST_LEFT_CHARS:
            yield stored[placeholder.start() - before : placeholder.end() + after]


def _start_that_ends(text: str, stored: str, position: int) -> int:
    """The length of the longest start of `text` that ends at `position`."""
    for length in range(min(len(text) - 1, position), 0, -1):
        if stored[position - length] == text[0] and stored.endswith(text[:length], 0, position):
            return length
    return 0


def _end_that_starts(text: str, stored: str, position: int) -> int:
    """The length of the longest end of `text` that starts at `position`."""
    for length in range(min(len(text) - 1, len(stored) - position), 0, -1):
        if text[-length] == stored[position] and stored.startswith(text[-length:], position):
            return length
    return 0
