"""A cache of what was worked out from each word, for code that looks up every word of a text."""

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")

_LONGEST_WORD_BYTES = 120


class WordCache(dict[bytes, Value]):
    """A hit is a plain lookup, which takes half the time of `lru_cache`. When it is full, it starts again."""

    def __init__(self, compute: Callable[[bytes], Value], most_words: int) -> None:
        self._compute = compute
        self.most_words = most_words

    def __missing__(self, word: bytes) -> Value:
        if len(self) >= self.most_words:
            self.clear()
        value = self._compute(word)
        if len(word) <= _LONGEST_WORD_BYTES:
            self[word] = value
        return value
