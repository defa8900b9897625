"""The user's own patterns. They hold for the length of one call, whatever part of Pageout redacts within it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pageout.redaction.secret import CUSTOM, Secret

_patterns: ContextVar[tuple[str, ...]] = ContextVar("patterns", default=())
current_patterns = _patterns.get


@contextmanager
def using_patterns(patterns: tuple[str, ...]) -> Iterator[None]:
    before = _patterns.set(patterns)
    try:
        yield
    finally:
        _patterns.reset(before)


def fault_of(pattern: str) -> str:
    """Why a pattern cannot be used. Empty if it can."""
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        return f"is no regular expression: {error}"
    if compiled.fullmatch(""):
        return "matches the empty text"
    return ""


def custom_secrets(text: str) -> Iterator[Secret]:
    """Each match, or only its group named `secret`."""
    for pattern in current_patterns():
        for match in re.finditer(pattern, text, re.MULTILINE):
            start, end = match.span(match.re.groupindex.get("secret", 0))
            if start < end:
                yield Secret(start, end, CUSTOM)
