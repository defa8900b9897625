"""Passwords that only their position marks: an argument of a command or a function, or the part after a user's name."""

import re
from collections.abc import Iterator
from functools import partial

from pageout.redaction.containers import read_arguments
from pageout.redaction.finder import Finder
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import Promise
from pageout.redaction.secret import PASSWORD, Secret
from pageout.redaction.values import read_bare, read_quoted
from pageout.redaction.verdicts import Syntax, kind_of

_WORD = r"[^\s-]\S{0,80}+"
_OPTIONS = r"(?:-\S{1,80}+ ){0,4}"

# Each is a word that a text must hold, and the pattern of what stands right before the password, in lower case.
_PHRASES = (
    ("user ", lazy_pattern(rf"user(?:(?<=net user)|(?<=add_user)|(?<=authenticate_user)) {_WORD} ")),
    ("community ", lazy_pattern(r"community(?:(?<=server community)|(?<=r[ow]community)|(?<=snmp community)) ")),
    ("sqlplus ", lazy_pattern(rf"sqlplus {_OPTIONS}\w{{1,60}}/(?P<before_host>)")),
    ("jdbc:", lazy_pattern(r"jdbc:oracle:\w{1,8}:\w{1,60}/(?P<before_host>)")),
    ("432:", lazy_pattern(r"432:(?<=:[56]432:)[a-z_*][\w-]{0,60}+:[a-z_*][\w.-]{0,60}+:")),
)

# The endings of the names of functions that take a key or a password among their arguments.
_TAKE_KEY_FIRST = "hmac hmac.new fernet keyspec auth authenticate authenticator credential credentials"
_TAKE_KEY_LATER = (
    "jwt.sign jwt.verify jwt.encode jwt.decode connect getconnection login bind_s wifi.begin pdo mysqli sequelize"
)
# A pattern that opens with the bracket and looks back is one pass over the text for all of them.
# One look at the last letters rules out most brackets.
_NAMES = f"{_TAKE_KEY_FIRST} {_TAKE_KEY_LATER}".split()
_SHORTEST_NAME_CHARS = min(map(len, _NAMES))
_LAST_LETTERS = "|".join(name[-_SHORTEST_NAME_CHARS:] for name in _NAMES)
_AFTER_NAME = "|".join(rf"(?<={re.escape(name)}\()" for name in _NAMES)
_CALL = lazy_pattern(rf"\((?<=(?:{_LAST_LETTERS})\()(?!\))(?:{_AFTER_NAME})")
_BEFORE_LATER_KEY = tuple(f"{name}(" for name in _TAKE_KEY_LATER.split())


def _in_calls(text: str, lowered: str) -> Iterator[Secret]:
    position = 0
    for call in _CALL.finditer(lowered):
        if call.start() < position:
            continue
        for argument in read_arguments(text, call.end()):
            position = argument.end
            is_first = text.find(",", call.end(), argument.start) < 0
            if is_first and lowered.endswith(_BEFORE_LATER_KEY, 0, call.end()):
                continue
            value = text[argument.start : argument.end]
            promise = Promise.TOKEN if is_first else Promise.PASSWORD
            kind = kind_of(value, promise, Syntax.ITEM)
            if kind:
                yield Secret(argument.start, argument.end, kind)


def _after_phrases(phrases: re.Pattern[str], text: str, lowered: str) -> Iterator[Secret]:
    for phrase in phrases.finditer(lowered):
        value = read_quoted(text, phrase.end()) or read_bare(text, phrase.end(), separator=" ")
        if not value:
            continue
        password = text[value.start : value.end]
        if phrase.lastgroup == "before_host" and "@" in password:
            password = password.rpartition("@")[0]
        if kind_of(password, Promise.PASSWORD, Syntax.SENTENCE):
            yield Secret(value.start, value.start + len(password), PASSWORD, phrase[0])


POSITION_FINDERS = [
    Finder([f"{name}(" for name in _NAMES], _in_calls),
    *(Finder([marker], partial(_after_phrases, pattern)) for marker, pattern in _PHRASES),
]
