"""Find every secret in a text."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from pageout.redaction.addresses import ADDRESS_FINDERS
from pageout.redaction.custom import current_patterns, custom_secrets
from pageout.redaction.finder import Finders
from pageout.redaction.json_fitting import fit_to_json
from pageout.redaction.labels import LABEL_FINDERS
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.phrases import POSITION_FINDERS
from pageout.redaction.private_keys import PRIVATE_KEY_FINDER
from pageout.redaction.secret import CUSTOM, Secret
from pageout.redaction.shapes import SHAPE_FINDER

PLACEHOLDER = re.compile(r"\[redacted [a-z-]{3,30} #[0-9a-f]{6}\]")
# A shorter text holds no known secret together with what marks it.
_SHORTEST_CHARS = 9
# These have no room for a label beside a value.
_ID_OR_TIME = lazy_pattern(r"[\da-f:.TZ+-]++")
_ONE_WORD = lazy_pattern(r"[A-Za-z0-9_./+-]++")
# The most telling kind comes first.
ALL_FINDERS = (PRIVATE_KEY_FINDER, SHAPE_FINDER, *LABEL_FINDERS, *ADDRESS_FINDERS, *POSITION_FINDERS)
_FINDERS = Finders(ALL_FINDERS)


def secrets_in(text: str) -> list[Secret]:
    """The secrets of a text, in order and without overlap."""
    found: list[Secret] = []
    if len(text) >= _SHORTEST_CHARS:
        found = _known_secrets(text)
    if current_patterns():
        found += custom_secrets(text)
    if not found:
        return found
    return fit_to_json(text, list(_outside_placeholders(text, _merge(found))))


def _known_secrets(text: str) -> list[Secret]:
    """They come with the most telling kind first, and may overlap."""
    # One byte for each character keeps the offsets, and is the fastest form to search.
    lowered = text.encode("ascii", "replace").lower()
    finders = _FINDERS.marked_in(lowered)
    if not finders or _ID_OR_TIME.fullmatch(text):
        return []
    if _ONE_WORD.fullmatch(text):
        finders = [SHAPE_FINDER]
    lowered_text = lowered.decode()
    found: list[Secret] = []
    for finder in finders:
        found += finder.find(text, lowered_text)
    return found


def _merge(secrets: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if not merged or secret.start >= merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=secret.end)
    return merged


def _outside_placeholders(text: str, secrets: list[Secret]) -> Iterator[Secret]:
    """Text is often redacted twice, and a user's pattern may match a part of a placeholder."""
    placeholders = [match.span() for match in PLACEHOLDER.finditer(text)]
    for secret in secrets:
        start = secret.start
        index = bisect_right(placeholders, start, key=lambda span: span[1])
        is_inside = index < len(placeholders) and placeholders[index][0] <= start
        if is_inside and secret.kind != CUSTOM:
            continue
        while index < len(placeholders) and placeholders[index][0] < secret.end:
            if start < placeholders[index][0]:
                yield secret._replace(start=start, end=placeholders[index][0])
            start = placeholders[index][1]
            index += 1
        if start < secret.end:
            yield secret._replace(start=start)
