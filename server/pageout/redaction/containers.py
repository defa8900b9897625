"""Values that do not stand right after their name: in a list, a table, a call, or a shell variable's default."""

from collections.abc import Iterator

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.values import QUOTE, Value, after_value, read_bare, read_quoted

_OPENING = lazy_pattern(r"(?:new |&)?(?P<callee>(?:\[\])?[\w.:<>!]{1,60}+)\(|(?:\w{1,6}!|\[\]string)?[(\[{]")
_TOKEN = lazy_pattern(rf"(?P<opener>[(\[{{])|(?P<closer>[)\]}}])|{QUOTE}")
_AFTER_KEY = lazy_pattern(r" ?(?::|=>)")
# The first argument of these is the name of a secret, a question or a pattern.
_LOOKS_UP = lazy_pattern(
    r"(?i:(?:get(?!_?bytes)|env|fetch|find|read|load|open|input|prompt|ask|pop|conf|lookup|query|select|match|compile"
    r"|regex|split|replace|strip|join|format|param|require)\w*\Z)"
)
_ITEM = lazy_pattern(r"(?:\r?\n|\\+n)[ ]{0,40}+- ")
_DEFAULT = lazy_pattern(r"\$\{[\w.-]{1,80}?(?::[-=]?(?!\?)|=)([^\s\"'{}\\]{1,200}+)\}")
_MOST_CHARS_BETWEEN_ITEMS = 160
_MOST_ITEMS = 200
_MOST_KEYS_AND_BRACKETS = 8


def read_default(text: str, start: int) -> Value | None:
    """The default in `${NAME:-default}`."""
    default = _DEFAULT.match(text, start)
    if not default:
        return None
    return Value(*default.span(1), is_quoted=True)


def read_items(text: str, start: int, is_plural: bool) -> Iterator[Value]:
    """The values in what opens here. Under a singular name, a table's fields describe one secret, and are left out."""
    opening = _OPENING.match(text, start)
    if not opening:
        yield from _read_yaml_list(text, start)
        return
    literals = _read_literals(text, opening.end(), takes_fields=is_plural)
    if opening["callee"] and _LOOKS_UP.search(opening["callee"]):
        next(literals, None)
    yield from literals


def read_arguments(text: str, start: int) -> Iterator[Value]:
    """The string literals that are passed by position to the call whose arguments start here."""
    return _read_literals(text, start, takes_fields=False)


def _read_yaml_list(text: str, position: int) -> Iterator[Value]:
    for _ in range(_MOST_ITEMS):
        item = _ITEM.match(text, position)
        if not item:
            return
        value = read_quoted(text, item.end()) or read_bare(text, item.end())
        if not value:
            return
        yield value
        position = after_value(text, value)


def _read_literals(text: str, position: int, takes_fields: bool) -> Iterator[Value]:
    """The string literals up to the closing bracket, without those that are keys or lie deeper."""
    depth = skipped = 0
    while depth >= 0 and skipped < _MOST_KEYS_AND_BRACKETS:
        token = _TOKEN.search(text, position, position + _MOST_CHARS_BETWEEN_ITEMS)
        if not token:
            return
        position = token.end()
        skipped += 1
        if token.lastgroup:
            depth += bool(token["opener"]) - bool(token["closer"])
            continue
        if text.startswith(token[0], position):
            position += len(token[0])
            continue
        value = read_quoted(text, token.start())
        if not value:
            return
        position = after_value(text, value)
        is_field = text.endswith((":", ": ", "=", "= ", "=> "), 0, token.start())
        if depth == 0 and not _AFTER_KEY.match(text, position) and (takes_fields or not is_field):
            skipped = 0
            yield value
