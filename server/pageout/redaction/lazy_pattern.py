"""Patterns that are compiled when they are first used."""

import re
from typing import Any, cast

_patterns: list[re.Pattern[str]] = []


class _LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        # Kept on the instance, so that each later use costs what a compiled pattern's does.
        attribute = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, attribute)
        return attribute


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Compiling all of this package's patterns takes longer than a hook may, and most texts need few of them."""
    pattern = cast(re.Pattern[str], _LazyPattern(source, flags))
    _patterns.append(pattern)
    return pattern


def compile_patterns() -> None:
    """For a server, which has time before its first call."""
    for pattern in _patterns:
        pattern.match("")
