"""A cache of what was worked out from a text, for loops that send the same history every turn."""

import os
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")

_writing = Lock()
if hasattr(os, "register_at_fork"):
    # A child that is forked in the middle of a write would wait for the lock for ever.
    os.register_at_fork(before=_writing.acquire, after_in_parent=_writing.release, after_in_child=_writing.release)


class TextCache(Generic[Value]):
    """Values by the hash of a text, so that the text itself does not stay alive. Threads may share it.

    `variant` tells apart values that depend on more than the text.
    """

    most_texts = 20_000
    """For a cache that names no size. A process that sees no history twice may lower it."""

    def __init__(self, most_texts: int | None = None) -> None:
        # Reading a first-in, first-out cache changes nothing, so a hit needs no lock.
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        if most_texts is not None:
            self.most_texts = most_texts

    def get(self, text: str | bytes, variant: Hashable = None) -> Value | None:
        return self._values.get((hash(text), len(text), variant))

    def put(self, text: str | bytes, value: Value, variant: Hashable = None) -> None:
        with _writing:
            self._values[hash(text), len(text), variant] = value
            if len(self._values) > self.most_texts:
                self._values.popitem(last=False)


def cached_if_short(most_texts: int, most_chars: int) -> Callable[[Callable[[str], Value]], Callable[[str], Value]]:
    """`lru_cache` for a function of a text. It keeps texts alive, so it takes no long ones."""

    def decorate(compute: Callable[[str], Value]) -> Callable[[str], Value]:
        cached = lru_cache(maxsize=most_texts)(compute)

        @wraps(compute)
        def look_up(text: str) -> Value:
            if len(text) <= most_chars:
                return cached(text)
            return compute(text)

        return look_up

    return decorate
