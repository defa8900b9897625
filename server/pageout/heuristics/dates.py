"""The day that a host or a system prompt says it is."""

import re

_TODAY = re.compile(
    r"(?:[Tt]oday(?:'s date)?|[Cc]urrent[ _]?[Dd]ate)(?: is)?(?: now)?[:> ]{1,3}(?:\w+,? )?(\d{4}-\d\d-\d\d)"
)
_SCANNED_CHARS = 100_000


def stated_day(text: str) -> str:
    found = _TODAY.search(text, 0, _SCANNED_CHARS)
    if not found:
        return ""
    return found[1]
