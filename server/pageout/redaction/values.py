"""Where a value starts and ends, with or without quotes, also inside a JSON string."""

from typing import NamedTuple

from pageout.redaction.lazy_pattern import lazy_pattern

QUOTE = r"""(?:\\{0,7}+["'`])"""
"""A quote at any depth of JSON inside JSON."""

PREFIX = "[bruNnLl@]?"
"""What languages put before a string's quote."""

_LONGEST_QUOTED_CHARS = 8_192
_OPENING = lazy_pattern(rf"{PREFIX}(?:(?P<first>{QUOTE})(?P=first)(?=(?P=first)))?(?P<quote>{QUOTE})")
_QUOTE = lazy_pattern(QUOTE)
_AFTER_LITERAL = lazy_pattern(r"[\w$]")
# These follow a quote that closes a string, as in `print("Password: ", name)`.
_AFTER_CLOSING_QUOTE = lazy_pattern(
    r"[\s,.;:)\]}+%]*(?:\s|\Z)|[,)\]}:]+[\[{]*\Z|[,:]\d+,\Z|\+[\w.]+\+\Z|\\+[nr]|\)+\.\w+\(\Z"
)
_LINE_BREAK = lazy_pattern(r"\n|\\n[\s\w-]*[\s:=]|\\n\Z")

# A quote or backslash ends a value, unless it stands amid letters and is no escape.
_BARE = lazy_pattern(r"""(?:[^\s"'`\\\x00-\x1f]++|(?<=\w)(?:'(?=\w{3})|\\{1,4}+(?![nrtux])(?=\w)))+""")
# What ends a value, by the character before its name: a query, a connection string, or anything else.
_ENDS = {"?": lazy_pattern("[&#]"), "&": lazy_pattern("[&#]"), ";": lazy_pattern(";")}
_NEXT_FIELD = lazy_pattern(r"[,;&](?:[A-Za-z][a-z_]{2,30}+|[A-Z_]{3,30}+)(?:[A-Z.][a-z]+)*+[=:]|</\w|&&|\|\|")
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}
# A line full of labels must not be read to its end for each of them.
_OPENING_CHARS = 256
_LONG_TOKEN = lazy_pattern(r"[\w+/%.~!*-]*+={0,2}")


class Value(NamedTuple):
    start: int
    end: int
    is_quoted: bool


def read_quoted(text: str, at: int) -> Value | None:
    """The inside of the string literal that opens here."""
    opening = _OPENING.match(text, at)
    if not opening:
        return None
    quote, start = opening["quote"], opening.end()
    latest = start + _LONGEST_QUOTED_CHARS
    end = text.find(quote, start, latest)
    while end > 0 and _is_escaped(text, start, end, quote):
        end = text.find(quote, end + 1, latest)
    if end < 0 or _LINE_BREAK.search(text, start, end):
        return _read_unclosed(text, start)
    if _AFTER_CLOSING_QUOTE.match(text, start, end) or _AFTER_LITERAL.match(text, end + len(quote)):
        return None
    return Value(start, end, is_quoted=True)


def after_value(text: str, value: Value) -> int:
    """Where the text goes on, past the closing quote."""
    closing = _QUOTE.match(text, value.end)
    if closing and value.is_quoted:
        return closing.end()
    return value.end


def _is_escaped(text: str, start: int, at: int, quote: str) -> bool:
    """Whether the quote here has more backslashes than the one that opened the literal, and so lies inside it."""
    first = at
    while first > start and text[first - 1] == "\\":
        first -= 1
    return (at - first) % (2 * len(quote)) != 0


def _read_unclosed(text: str, start: int) -> Value | None:
    """Output that was cut may have lost the closing quote."""
    if not text[start : start + 1].isalnum():
        return None
    return read_bare(text, start)


def read_bare(text: str, start: int, separator: str = "") -> Value | None:
    """The value without quotes that starts here. `separator` is the character before its name."""
    run = _BARE.match(text, start, start + _OPENING_CHARS)
    if not run:
        return None
    following = _ENDS.get(separator, _NEXT_FIELD).search(text, start, run.end())
    if following:
        return Value(start, following.start(), is_quoted=False)
    if len(run[0]) == _OPENING_CHARS:
        return _read_long(text, start, run.end())
    return Value(start, start + len(_without_punctuation(run[0], separator)), is_quoted=False)


def _read_long(text: str, start: int, read: int) -> Value | None:
    """Only a token is this long. It holds no label with a link, so its rest is read once."""
    token = _LONG_TOKEN.match(text, start)
    if not token or token.end() < read:
        return None
    return Value(start, token.end(), is_quoted=False)


def _without_punctuation(value: str, separator: str) -> str:
    """Take off what belongs to the sentence or the code around a value."""
    value = value.rstrip(",;.:")
    starts_line = separator in ("", "\n")
    while value[-1:] in _OPENERS and not starts_line:
        closer = value[-1]
        if value.count(closer) <= value.count(_OPENERS[closer]):
            break
        value = value[:-1].rstrip(",;.")
    return value
