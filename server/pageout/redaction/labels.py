"""Secrets that a name marks: in assignments, fields, flags, XML, calls and sentences."""

import re
from collections.abc import Iterator
from functools import partial

from pageout.redaction.containers import read_default, read_items
from pageout.redaction.finder import Finder
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import SUFFIX, Promise, is_plural, name_before, promise_of
from pageout.redaction.nearby import secret_nearby
from pageout.redaction.secret import Secret
from pageout.redaction.values import PREFIX, QUOTE, Value, after_value, read_bare, read_quoted
from pageout.redaction.verdicts import Syntax, kind_of

_GAP = r"(?:[ \t]|\\{1,4}t){0,40}+"
_LINE_BREAK = r"(?:\s|\\{1,4}[nrt]){0,80}+"
_OPENS_LITERAL = rf"(?={PREFIX}{QUOTE})"
_NO_PLAIN_WORD = r"(?=\S{4})(?![a-z_-]{1,9}+[.,:;)]*+(?:\s|\Z))"
_COLOUR = r"(?:(?:\x1b|\\+u001b)\[[\d;]{1,12}m)?"
_OTHER_FIELDS = rf"(?:{_LINE_BREAK}(?:type|description|sensitive)\b(?:(?!\\n)[^\n]){{1,120}}+){{0,3}}"
_VERB = r"(?: is| was| has been)?(?: [a-z]{1,12}ed| set| reset)?"
_ABOUT = rf"{_VERB} (?:for|of|on|to|in|at)(?:(?: [^\s,;]{{1,60}}?){{1,5}}?(?: is| was|:| to)|(?<=(?:ed|et) to):?)"
_TYPE = (
    r"(?::[ ]?&?[a-z][\w\[\]|.' ]{1,24}?|string|\[\d{0,4}\]|as string|n?varchar\(\w{1,4}\)"
    r"|\{ get; (?:set|init)?;? ?\}|for \S{1,80})"
)

# What can stand between a name and its value. These run on the text in lower case.
_LINK = (
    rf"(?:{QUOTE}?(?:,| \{{{_OTHER_FIELDS})?{_LINE_BREAK}(?:\d{{1,6}}[→\t]\s{{0,40}}+|[+-] {{2,40}}+)?{QUOTE}?"
    rf"(?:(?:parameter)?value|default){QUOTE}?{_GAP}[:=] ?(?P<sibling>)"
    rf"| ?= ?\({QUOTE}[\w@.+-]{{1,80}}+{QUOTE}, ?{_OPENS_LITERAL}(?P<after_user>)"
    rf"|(?:(?<=login)|(?<=creds)|(?<=credentials))\**(?::| are)\** [\w.@+-]{{1,60}}+(?: / |/|:)(?P<after_slash>)"
    rf"|(?::\*\*|\*\*:|\**[ ]{{1,40}}+\|(?=[^|\n]{{4,200}}+\|)| --body| -b)[ ]{{1,40}}+(?P<markup>)"
    rf"|{_COLOUR}(?: \d(?=:))?{QUOTE}?\]?{_GAP}(?:[!=]==?{_GAP}{_OPENS_LITERAL}|{_TYPE} ?= ?{_OPENS_LITERAL}"
    rf"|(?:=>|<-|[:?]?=|:(?!:)){_GAP})"
    rf"{_COLOUR}(?P<assignment>)"
    r"|><!\[cdata\[(?=[^\n]{4,200}?\]\]>)(?P<cdata>)"
    rf"|(?:{QUOTE}?>|</key>{_LINE_BREAK}<string>)(?=[^<\n]{{4,200}}+</)(?P<element>)"
    rf"|(?:{QUOTE}(?:,{_LINE_BREAK}|\]?\)? ?(?:\|\||\?[?:]|or|,|\{{) )"
    rf"|{QUOTE}\)\.(?:unwrap_or|orelse|getorelse)\(|\(| (?:\|\||\?[?:]) ){_OPENS_LITERAL}(?P<argument>)"
    rf"|{_ABOUT} {_NO_PLAIN_WORD}(?P<about>)"
    rf"|(?: is| was|'s| [07](?= ))?:?[ \t]{{1,40}}+{_NO_PLAIN_WORD}(?P<space>))"
)
# Words such as "key" are too common to look at unless something like a key follows.
_LONG_VALUE = r"""(?: \d| is)?[ :=>"'\\]{1,12}+(?:b\\*["'])?[\w+/-]{20}"""
# The telling words, by their markers. A pattern that opens with fixed text is faster than one that opens with a choice.
_STEMS = {
    "pass pw psk pepper _pat _pin -pin": "p(?:ass(?:word|wd|phrase|code|wort)?|wd?|sk|epper|(?<=_p)at|(?<=[_-]p)in)",
    "secret cred": "cre(?:(?<=secre)t|d(?:ential)?)",
    "token key": (
        f"ke(?:(?<=toke)n|y(?:(?<![^a-z0-9_.-]key)|(?<=api key)|(?<=(?:secret|access|pragma) key)|(?=s?{_LONG_VALUE})))"
    ),
    "login": "login(?=[:= *])",
    "auth": "auth",
    "salt": "salt",
}
_PLURAL = r"""(?:s(?=[\\"']{0,8}+(?: ?=|:|\*| are)))?"""
_AFTER_STEM = rf"{_PLURAL}(?:(?:_[a-z0-9]{{1,12}}+){{1,3}}(?=[=:])|{SUFFIX})"
_MAY_LINK = r"(?=[^\w./)}\n-]|\n.{0,60}value)"
_LINK_PATTERN = lazy_pattern(_LINK)

_SETTING_NAME = lazy_pattern(r"[A-Z][A-Z0-9_]+|-[\w.-]+|(?!self\.|this\.)[a-z]+(?:\.[\w-]+){2,}")
_COMMAND_WORDS = lazy_pattern(r"(?:\benv|\bsetx?|\bexport|\bsetenv|\blogin \S+|\bconfig(?:ure)?(?: set)?|-gx) \Z")
_SETTER = lazy_pattern(r"(?i:(?:^|\.)(?:set|with|use)[\w]+|\.[a-z]*(?:password|secret|token|key))\Z")
_TAKES_USER_AND_PASSWORD = lazy_pattern(r"(?i:auth|credentials?)\Z")
_LOOK_BACK_CHARS = 60
_MOST_ORDINARY_ITEMS = 4
_IN_ARN = lazy_pattern(r":secretsmanager:[\w:/-]*\Z")
_SCHEME_PARAMETER = lazy_pattern("token=")
_OPENS_CONTAINER = lazy_pattern(rf"(?:[\w.:<>!\[\]]{{0,60}}+[({{]|\w*\[){PREFIX}{QUOTE}")
_BLOCK_SCALAR = lazy_pattern(r"[|>]-?(?:\n|\\+n)[ ]{1,40}+(?=[^\s\\]{1,200}+(?:$|\\+[n\"]))", re.MULTILINE)


def _after_names(endings: re.Pattern[str], text: str, lowered: str) -> Iterator[Secret]:
    ending = endings.search(lowered)
    while ending:
        position = ending.end()
        for secret in _secrets_of_name(text, lowered, ending):
            position = secret.end
            yield secret
        ending = endings.search(lowered, position)


LABEL_FINDERS = [
    Finder(markers.split(), partial(_after_names, lazy_pattern(f"{stem}{_AFTER_STEM}{_MAY_LINK}")))
    for markers, stem in _STEMS.items()
]


def _secrets_of_name(text: str, lowered: str, ending: re.Match[str]) -> list[Secret]:
    name = name_before(text, ending.end())
    promise = promise_of(name)
    if promise is None or _IN_ARN.search(lowered, max(ending.start() - _LOOK_BACK_CHARS, 0), ending.start()):
        return []
    link = _LINK_PATTERN.match(lowered, ending.end())
    if link:
        linked = list(_secrets_after(text, name, ending, link))
        if linked:
            return linked
    if promise is Promise.UNLIKELY or is_plural(name):
        return []
    nearby = secret_nearby(text, ending.end(), promise)
    if not nearby:
        return []
    value, kind = nearby
    return [Secret(value.start, value.end, kind, text[ending.start() : value.start])]


def _secrets_after(text: str, name: str, ending: re.Match[str], link: re.Match[str]) -> Iterator[Secret]:
    promise = _promise(name, link)
    if promise is None:
        return
    name_start = link.start() - len(name)
    value = _read_value(text, name_start, link)
    if value and (value.is_quoted or not _OPENS_CONTAINER.match(text, value.start)):
        syntax = _syntax(text, name, name_start, link, value)
        kind = kind_of(text[value.start : value.end], promise, syntax)
        if kind == "credential" and name.lower().replace("_", "").endswith("secretaccesskey"):
            kind = "aws-secret"
        if kind:
            yield Secret(value.start, value.end, kind, text[ending.start() : value.start])
            return
    if link.lastgroup == "assignment":
        yield from _secrets_in_container(text, name, promise, link.end())


def _secrets_in_container(text: str, name: str, promise: Promise, start: int) -> Iterator[Secret]:
    misses = 0
    for item in read_items(text, start, is_plural(name)):
        kind = kind_of(text[item.start : item.end], promise, Syntax.ITEM)
        if kind:
            yield Secret(item.start, item.end, kind, name)
            continue
        misses += 1
        if misses == _MOST_ORDINARY_ITEMS:
            return


def _promise(name: str, link: re.Match[str]) -> Promise | None:
    if link.lastgroup == "after_user":
        return Promise.PASSWORD if _TAKES_USER_AND_PASSWORD.search(name) else None
    if link.lastgroup == "after_slash":
        return Promise.PASSWORD
    if link[0] == "(" and not _SETTER.search(name):
        return None
    if is_plural(name) and link.lastgroup != "assignment":
        return None
    before = link.string[max(link.start() - _LOOK_BACK_CHARS, 0) : link.start()]
    if before.endswith("pragma key"):
        return Promise.PASSWORD
    if before.endswith(("?key", "&key", "vault login")):
        return Promise.MAYBE
    promise = promise_of(name)
    is_in_sentence = link.lastgroup in ("space", "about") and name.lower().endswith(" key")
    if promise is Promise.MAYBE and is_in_sentence:
        # There, a key in hex is a fingerprint.
        return Promise.UNLIKELY
    return promise


def _read_value(text: str, name_start: int, link: re.Match[str]) -> Value | None:
    start = link.end()
    if link.lastgroup == "element":
        return Value(start, text.index("</", start), is_quoted=True)
    if link.lastgroup == "cdata":
        return Value(start, text.index("]]>", start), is_quoted=True)
    if text.endswith("${", 0, name_start):
        return read_default(text, name_start - len("${"))
    block = _BLOCK_SCALAR.match(text, start)
    if block:
        start = block.end()
    value = read_quoted(text, start) or read_bare(text, start, separator=text[name_start - 1 : name_start])
    if value and link.lastgroup == "argument" and text.startswith(":", after_value(text, value)):
        return None
    if value and _SCHEME_PARAMETER.match(text, value.start):
        return None
    if value and text.startswith("${", value.start):
        return read_default(text, value.start) or value
    return value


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
    if link.lastgroup in ("markup", "about", "after_slash"):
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
