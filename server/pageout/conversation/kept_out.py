"""The forgotten texts of the store that is being worked on, for the code that makes hashes.

A hash of a message that holds a short forgotten text would give that text away to anyone who tries them all. So such a
message is hashed as the store holds it, with a placeholder.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol


class KeptOut(Protocol):
    @property
    def version(self) -> str:
        """Differs for each list of texts. It is empty if there are none."""

    def remove_from(self, text: str, field: str = "") -> str:
        """The text with a placeholder for each of them."""


_current: ContextVar[KeptOut | None] = ContextVar("kept_out", default=None)


@contextmanager
def keeping_out(texts: KeptOut | None) -> Iterator[None]:
    """Leave these texts out of every hash that this thread makes meanwhile."""
    token = _current.set(texts)
    try:
        yield
    finally:
        _current.reset(token)


def kept_out_version() -> str:
    texts = _current.get()
    if texts is None:
        return ""
    return texts.version


def without_forgotten(text: str, field: str = "") -> str:
    texts = _current.get()
    if texts is None:
        return text
    return texts.remove_from(text, field)
