"""Fit the secrets that were found in JSON to its strings and numbers, so that it stays valid."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.secret import Secret

_OPENS_JSON = lazy_pattern(r'\s*[\[{"]')
_SCALAR = lazy_pattern(r'"(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*')
_CHARACTER = lazy_pattern(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)


def fit_to_json(text: str, secrets: list[Secret]) -> list[Secret]:
    """`secrets` are in order and do not overlap. They come back as they are unless the text is JSON or JSON Lines."""
    if not secrets or not _is_json(text):
        return secrets
    starts = [secret.start for secret in secrets]
    ends = [secret.end for secret in secrets]
    fitted: list[Secret] = []
    for scalar in _SCALAR.finditer(text):
        touching = secrets[bisect_right(ends, scalar.start()) : bisect_left(starts, scalar.end())]
        if not touching:
            continue
        if scalar[0].startswith('"'):
            fitted += _fit_to_string(scalar, touching)
        else:
            fitted.append(touching[0]._replace(start=scalar.start(), end=scalar.end(), quote='"'))
    return fitted


def _is_json(text: str) -> bool:
    if not _OPENS_JSON.match(text):
        return False
    return _parses(text) or all(map(_parses, text.strip().split("\n")))


def _parses(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _fit_to_string(string: re.Match[str], secrets: list[Secret]) -> Iterator[Secret]:
    """Keep each secret inside the quotes, with whole escapes. What the string says may be JSON in turn."""
    characters = _CHARACTER.finditer(string.string, string.start() + 1, string.end() - 1)
    offsets = [character.start() for character in characters]
    offsets.append(string.end() - 1)
    inner = []
    position = 0
    for secret in secrets:
        start = max(bisect_right(offsets, secret.start) - 1, position)
        end = min(bisect_left(offsets, secret.end), len(offsets) - 1)
        if start < end:
            inner.append(secret._replace(start=start, end=end))
            position = end
    for secret in fit_to_json(json.loads(string[0]), inner):
        quote = json.dumps(secret.quote)[1:-1]
        yield secret._replace(start=offsets[secret.start], end=offsets[secret.end], quote=quote)
