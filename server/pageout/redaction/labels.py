"""Secrets that a name marks: in assignments, fields, flags, XML, calls and sentences."""

import re
from collections.abc import Iterator

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import SUFFIX, Promise, name_before, promise_of
from pageout.redaction.secret import Secret
from pageout.redaction.values import QUOTE, Value, read_bare, read_quoted
from pageout.redaction.verdicts import Syntax, kind_of

_GAP = r"(?:[ \t]|\\{1,4}t){0,40}+"
_LINE_BREAK = r"(?:\s|\\{1,4}[nrt]){0,80}+"
_OPENS_LITERAL = rf"(?=[bru@]?{QUOTE})"
_NO_PLAIN_WORD = r"(?=\S{4})(?![a-z_-]{1,9}+[.,:;)]*+(?:\s|\Z))"
_COLOUR = r"(?:(?:\x1b|\\+u001b)\[[\d;]{1,12}m)?"
_TYPE = r"(?::[ ]?&?[a-z][\w\[\]|.' ]{1,24}?|string|\[\])"

# What can stand between a name and its value. These run on the text in lower case.
_LINK = (
    rf"(?:{QUOTE}?,?{_LINE_BREAK}(?:\d{{1,6}}[→\t]\s{{0,40}}+|[+-] {{2,40}}+)?{QUOTE}?"
    rf"(?:(?:parameter)?value|default){QUOTE}? ?[:=] ?(?P<sibling>)"
    rf"|(?: ?= ?)?\({QUOTE}[\w@.+-]{{1,80}}+{QUOTE}, ?{_OPENS_LITERAL}(?P<after_user>)"
    rf"|(?::\*\*|\*\*:|\**[ ]{{1,40}}+\|(?=[^|\n]{{4,200}}+\|)| --body| -b)[ ]{{1,40}}+(?P<markup>)"
    rf"|{_COLOUR}{QUOTE}?\]?{_GAP}(?:[!=]==?{_GAP}{_OPENS_LITERAL}|{_TYPE} ?= ?{_OPENS_LITERAL}"
    rf"|(?:=>|<-|[:?]?=|:(?!:)){_GAP})"
    rf"{_COLOUR}(?P<assignment>)"
    rf"|(?:{QUOTE}?>|</key>{_LINE_BREAK}<string>)(?=[^<\n]{{4,200}}+</)(?P<element>)"
    rf"|(?:{QUOTE}(?:,{_LINE_BREAK}|\]?\)? ?(?:\|\||\?\?|or|,) )|\(| (?:\|\||\?\?) ){_OPENS_LITERAL}(?P<argument>)"
    rf"|(?: is| was|'s)?:?[ \t]{{1,40}}+{_NO_PLAIN_WORD}(?P<space>))"
)
# A pattern that opens with fixed text is found much faster than one that opens with a choice.
_STEMS = {
    "pass": "(?:word|wd|phrase|code|wort)?",
    "pw": "d?",
    "secret": "",
    "token": "",
    "psk": "",
    "key": "(?:(?<![^a-z0-9_.-]key)|(?<=api key)|(?<=(?:secret|access) key))",
    "login": r"(?=\()",
    "auth": "",
    "credential": "s?",
}
_AFTER_STEM = rf"(?:(?:_[a-z0-9]{{1,12}}+){{1,3}}(?=[=:])|{SUFFIX})"
_ENDINGS = [lazy_pattern(f"{stem}{rest}{_AFTER_STEM}(?=[^\\w./-])") for stem, rest in _STEMS.items()]
_LINK_PATTERN = lazy_pattern(_LINK)

_SETTING_NAME = lazy_pattern(r"[A-Z][A-Z0-9_]+|-[\w.-]+|(?!self\.|this\.)[a-z]+(?:\.[\w-]+){2,}")
_COMMAND_WORDS = lazy_pattern(r"(?:\benv|\bsetx?|\bexport|\bsetenv|\blogin \S+|\bconfig(?:ure)?(?: set)?|-gx) \Z")
_SETTER = lazy_pattern(r"(?i:(?:^|\.)(?:set|with|use)[\w]+|\.[a-z]*(?:password|secret|token|key))\Z")
_TAKES_USER_AND_PASSWORD = lazy_pattern(r"(?i:auth|credentials?|login)\Z")
_LOOK_BACK_CHARS = 60
_BLOCK_SCALAR = lazy_pattern(r"[|>]-?(?:\n|\\+n)[ ]{1,40}+(?=[^\s\\]{1,200}+(?:$|\\+n))", re.MULTILINE)


def labelled_secrets(text: str, lowered: str) -> Iterator[Secret]:
    for pattern in _ENDINGS:
        ending = pattern.search(lowered)
        while ending:
            position = ending.end()
            secret = _secret_after(text, lowered, ending)
            if secret:
                position = secret.end
                yield secret
            ending = pattern.search(lowered, position)


def _secret_after(text: str, lowered: str, ending: re.Match[str]) -> Secret | None:
    link = _LINK_PATTERN.match(lowered, ending.end())
    if not link:
        return None
    name = name_before(text, link.start())
    promise = promise_of(name)
    if link.lastgroup == "after_user" and _TAKES_USER_AND_PASSWORD.search(name):
        promise = Promise.PASSWORD
    elif link.lastgroup == "after_user":
        return None
    if promise is None:
        return None
    if link[0] == "(" and not _SETTER.search(name):
        return None
    name_start = link.start() - len(name)
    value = _read_value(text, name_start, link)
    if value is None:
        return None
    syntax = _syntax(text, name, name_start, link, value)
    kind = kind_of(text[value.start : value.end], promise, syntax)
    if kind is None:
        return None
    if kind == "credential" and name.lower().replace("_", "").endswith("secretaccesskey"):
        kind = "aws-secret"
    return Secret(value.start, value.end, kind, text[ending.start() : value.start])


def _read_value(text: str, name_start: int, link: re.Match[str]) -> Value | None:
    start = link.end()
    if link.lastgroup == "element":
        return Value(start, text.index("</", start), is_quoted=True)
    block = _BLOCK_SCALAR.match(text, start)
    if block:
        start = block.end()
    quoted = read_quoted(text, start)
    if quoted:
        return quoted
    return read_bare(text, start, separator=text[name_start - 1 : name_start])


def _syntax(text: str, name: str, name_start: int, link: re.Match[str], value: Value) -> Syntax:
    """How sure the surroundings make it that the value is the thing itself, and no name or remark."""
    is_setting = _SETTING_NAME.fullmatch(name) is not None
    if link.lastgroup == "space":
        is_command = name.startswith("-") or name.lower() in ("requirepass", "masterauth")
        is_command = is_command or bool(
            _COMMAND_WORDS.search(link.string, max(name_start - _LOOK_BACK_CHARS, 0), name_start)
        )
        if value.is_quoted and (is_command or name == "PASSWORD"):
            return Syntax.LITERAL
        if is_command:
            return Syntax.CODE
        return Syntax.SENTENCE
    if link.lastgroup == "markup":
        return Syntax.SENTENCE
    if link.lastgroup in ("argument", "after_user"):
        return Syntax.ARGUMENT
    if value.is_quoted:
        return Syntax.LITERAL
    is_tight = link[0] in ("=", ":", ": ") or link.lastgroup == "sibling"
    is_in_connection_string = link[0] == "=" and text[name_start - 1 : name_start] in (";", "&", "?")
    if (is_setting and is_tight) or is_in_connection_string:
        return Syntax.SETTING
    return Syntax.CODE
