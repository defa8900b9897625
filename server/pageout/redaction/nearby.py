"""For all other syntax: a random value soon after a secret's name is that secret, unless another name has it."""

from collections.abc import Iterator

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import Promise
from pageout.redaction.values import PREFIX, QUOTE, Value, after_value, read_bare, read_quoted
from pageout.redaction.verdicts import Syntax, kind_of
from pageout.redaction.wording import is_surely_random

_REACH_CHARS = 64
_SIGN_CHARS = 24
_MOST_WORDS_BETWEEN = 6
# Neighbours that words and names seldom have. Without them, the text is not looked at more closely.
_SIGN_OF_RANDOM = lazy_pattern(r"[A-Z\d!@#$%^&*](?:(?<=\d)[A-Za-z]|[a-z]?[A-Z\d][a-z]|[a-z][A-Z\d]|(?<=\w\W)\w)")
_PIECE = lazy_pattern(
    rf"(?P<line_break>(?:\r?\n|\\+n)\s*+)|(?P<quoted>{PREFIX}{QUOTE})|(?P<word>[\w@%][\w@%.-]*+)|(?P<end>; |\. |[|&}}])"
)
_CLOSES_NAME = lazy_pattern(rf"\]?{QUOTE}")
_GOES_ON = (":", "=", "(", "{", ">")
_NAMES_FIELD = lazy_pattern(rf"{QUOTE}? {{0,40}}+(?::|=)")
_HOLDS_VALUE = lazy_pattern(r"(?i:value|val|default|data|text|content|plain|raw)")
_DESCRIBES_VALUE = lazy_pattern(r"(?i:type|kind|android|encoding|format|serializeas|sensitive|secure|required)")
_PRECEDES_BARE_VALUE = lazy_pattern(r"(?:[:=>-]|!!\w+|ENC)\s+\Z|(?:[=>\[{]|(?<![\w.)]):)\Z|\\n *\Z")
_ENDS_BARE_VALUE = lazy_pattern(r"[\]}]")


def secret_nearby(text: str, start: int, promise: Promise) -> tuple[Value, str] | None:
    """The value and its kind. `start` is the end of the name."""
    if not _SIGN_OF_RANDOM.search(text, start, start + _REACH_CHARS + _SIGN_CHARS):
        return None
    for value in _values(text, start):
        found = text[value.start : value.end]
        if not is_surely_random(found):
            continue
        kind = kind_of(found, promise, Syntax.ITEM)
        if kind:
            return value, kind
    return None


def _values(text: str, start: int) -> Iterator[Value]:
    """Each literal, and each bare word after a sign, until the statement ends or another field starts."""
    position = start
    closing = _CLOSES_NAME.match(text, start)
    if closing:
        position = closing.end()
    for _ in range(_MOST_WORDS_BETWEEN):
        piece = _PIECE.search(text, position, start + _REACH_CHARS + _SIGN_CHARS)
        if not piece or piece["end"] or piece.start() > start + _REACH_CHARS:
            return
        position = piece.end()
        if piece["line_break"]:
            if not text.endswith(_GOES_ON, 0, piece.start()):
                return
            continue
        word = piece["word"]
        value = None
        if piece["quoted"]:
            value = read_quoted(text, piece.start())
            if not value:
                return
            word, position = text[value.start : value.end], after_value(text, value)
        elif _PRECEDES_BARE_VALUE.search(text, start, piece.start()):
            value = _read_word(text, piece.start())
        if _is_other_field(text, word, position, piece.start()):
            return
        if value:
            yield value


def _is_other_field(text: str, word: str, end: int, start: int) -> bool:
    is_field = _NAMES_FIELD.match(text, end) or text.endswith("<", 0, start)
    is_ours = _HOLDS_VALUE.fullmatch(word) or _DESCRIBES_VALUE.fullmatch(word) or _is_type(text, word, start)
    return bool(is_field) and not is_ours


def _is_type(text: str, word: str, start: int) -> bool:
    """As in `token: Secret = ...`."""
    return word[:1].isupper() and text.endswith((": ", " As "), 0, start)


def _read_word(text: str, start: int) -> Value | None:
    value = read_bare(text, start, separator=" ")
    if not value:
        return None
    closer = _ENDS_BARE_VALUE.search(text, start, value.end)
    if closer:
        return value._replace(end=closer.start())
    return value
