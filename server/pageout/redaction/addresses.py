"""Secrets in URLs, HTTP headers and the options of well-known commands."""

import re
from collections.abc import Iterator

from pageout.redaction.finder import Finder
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import Promise
from pageout.redaction.secret import PASSWORD, Secret
from pageout.redaction.values import QUOTE, Value, read_bare, read_quoted
from pageout.redaction.verdicts import Syntax, is_reference, kind_of
from pageout.redaction.wording import is_surely_random, looks_random

# All of these run on the text in lower case.
_IN_URL = r"""[^\s"'`\\<>]"""
# People leave slashes and at signs in a password unescaped, so it runs to the last at sign before a host.
_URL_PASSWORD = (
    rf"""[^\s:/"'`\\?]{{0,100}}+:(?!\d{{1,5}}[/?#,])(?P<password>(?:(?!://){_IN_URL}){{3,200}})"""
    r"@(?!sha\d)(?=[\w\[${/(<])"
)
_URL_SECRET = lazy_pattern(rf"://(?:(?P<token>[a-z0-9_-]{{20,200}}+):?@|{_URL_PASSWORD})")
_SAMPLE_PASSWORD = lazy_pattern(r"(?i:(?:my|db|the|your)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token))|[A-Z_]+|\d{1,5}")
_SIGNATURE = lazy_pattern(r"sig(?:(?<=[?&;]sig)|(?<=[?&;-]sig)nature)=([a-z0-9%+/_=-]{20,}+)")

_TOKEN = r"([a-z0-9_+/~-][a-z0-9_+/.=~|:%-]{7,}+)"
_BEARER = lazy_pattern(rf"bearer(?: |{QUOTE}?: {QUOTE}){_TOKEN}(?![(\[])")
_AUTHORIZATION = lazy_pattern(
    rf"authorization{QUOTE}?\]?(?: ?[:=,] ?| => | ){QUOTE}?"
    rf"(?:([a-z][\w-]{{1,24}}+) (?:(?:token|key|apikey)={QUOTE}?)?+)?{_TOKEN}"
)
_PARAMETER = lazy_pattern(r"[a-z_]{1,20}=(?!=|\Z)")
_COOKIE_HEADER = lazy_pattern(rf"cookie{QUOTE}?(?:: ?| ){QUOTE}?(?=[\w.-]{{1,60}}=)")
_COOKIE = lazy_pattern(r"""([\w.-]{1,60})=([^\s;"'`\\,]*+)(?:; ?)?""")
_SESSION_COOKIE = lazy_pattern(r"sess|sid|auth|token|jwt|login|remember|csrf|xsrf|identity|secure")

_OPTION = lazy_pattern(r"-(?<= -)(?:[pauwkn]|(?<=sudo -)s|-(?:user|proxy-user)\b)")
_USER_OPTION = lazy_pattern(r" (?:-u|--user(?:name)?)[ =]\S+ \Z")
_OPTION_NAME = lazy_pattern(r"-\w{0,8}|--[\w-]*(?:=.*)?")
_LOOK_BACK_CHARS = 200
_SAME_COMMAND = r"\b(?:(?!\\n| \| |&&|; )[^\n]|(?<=\\)\n)*\Z"
_PROGRAMS_BY_OPTION = {
    "-p": r"sshpass(?= \Z)|mongo(?:sh|dump|restore|export|import)?|\w{2,20} login|cqlsh|\w+-keychain|cypher-shell",
    "-P": "sqlcmd|[io]sql|bcp|mosquitto_[ps]ub|ipmitool|(?:un)?zip",
    "-a": "(?:redis|valkey|keydb)-cli",
    "-k": "nuget push|choco push|openssl (?:enc|aes)",
    "-w": "ldap(?:search|add|modify|delete|whoami|passwd)|add-(?:generic|internet)-password",
    "-U": "smbclient|rpcclient",
    "-N": "ssh-keygen",
    "-u": "curl",
    "--user": "curl",
    "--proxy-user": "curl",
}
_TAKES_PASSWORD = {
    option: lazy_pattern(rf"\b(?:{programs}){_SAME_COMMAND}") for option, programs in _PROGRAMS_BY_OPTION.items()
}
# With a space after the option, MySQL asks for the password and takes the next word for a database.
_MYSQL = lazy_pattern(rf"\b(?:mysql(?:dump|admin|import|sh)?|mariadb(?:-dump)?|7z[az]?|(?:un)?rar){_SAME_COMMAND}")
_SQL_USER = lazy_pattern(r"(?:create|alter) (?:user|role) \S+ \Z")
_IDENTIFIED = lazy_pattern(r"identified (?:with \w{1,40} )?by ")

# Here the password comes before the word that marks it. Each pattern runs on the line that holds its marker.
_ECHO = rf"echo (?:-n )?{QUOTE}?"
_PLAIN = r"""([^\s"'`\\]{4,200}+)"""
_BY_LATER_MARKER = {
    "password-stdin": rf"{_ECHO}{_PLAIN}{QUOTE}? ?\|",
    "chpasswd": rf"{_ECHO}[\w.-]{{1,40}}:{_PLAIN}{QUOTE}? ?\|",
    "passwd -": rf"(?:ht|mosquitto_)passwd (?:-\w{{1,8}} ){{0,3}}?-(?=\w{{0,8}}b)\w{{1,8}} (?:\S{{1,200}}+ ){{1,3}}"
    rf"{QUOTE}?{_PLAIN}{QUOTE}?(?:$|\\+n|(?<=\")[,}}]| [|>&;])",
}
_GO_DSN = r"""\w:([^\s"'`\\:]{4,200})@tcp\("""
_BEFORE_OPTION = lazy_pattern(rf"(?:securestring (?:-string )?|echo ){QUOTE}?{_PLAIN}{QUOTE}? (?:\| ?sudo )?\Z")


def _before_markers(text: str, lowered: str) -> Iterator[Secret]:
    for marker, pattern in _BY_LATER_MARKER.items():
        yield from _near_marker(text, lowered, marker, pattern)


def _near_marker(text: str, lowered: str, marker: str, pattern: str) -> Iterator[Secret]:
    position = 0
    at = lowered.find(marker)
    while at >= 0:
        start = max(at - _LOOK_BACK_CHARS, position)
        start = max(lowered.rfind("\n", start, at), start)
        position = lowered.find("\n", at)
        if position < 0:
            position = len(lowered)
        for match in re.compile(pattern).finditer(lowered, start, position):
            if _is_password(text[match.start(1) : match.end(1)]):
                yield Secret(*match.span(1), PASSWORD, marker)
        at = lowered.find(marker, position)


def _signatures(text: str, lowered: str) -> Iterator[Secret]:
    for match in _SIGNATURE.finditer(lowered):
        if looks_random(text[match.start(1) : match.end(1)]):
            yield Secret(*match.span(1), "signature")


def _in_urls(text: str, lowered: str) -> Iterator[Secret]:
    for match in _URL_SECRET.finditer(lowered):
        start, end = match.span(match.lastgroup or 0)
        if match["password"] and _is_password(text[start:end]):
            yield Secret(start, end, PASSWORD, text[match.start() : start])
        if match["token"] and looks_random(text[start:end]):
            yield Secret(start, end, "credential")


def _in_go_addresses(text: str, lowered: str) -> Iterator[Secret]:
    return _near_marker(text, lowered, "@tcp(", _GO_DSN)


def _is_password(value: str) -> bool:
    """For a place where nothing but a password or its stand-in can be."""
    return bool(value) and not is_reference(value) and not _SAMPLE_PASSWORD.fullmatch(value)


def _bearer_tokens(text: str, lowered: str) -> Iterator[Secret]:
    for match in _BEARER.finditer(lowered):
        start = match.start(1)
        token = text[start : match.end(1)].rstrip(".:")
        kind = kind_of(token, Promise.TOKEN, Syntax.SENTENCE)
        if kind == PASSWORD:
            yield Secret(start, start + len(token), PASSWORD, "bearer")
        elif kind:
            yield Secret(start, start + len(token), "bearer-token")


def _authorizations(text: str, lowered: str) -> Iterator[Secret]:
    for match in _AUTHORIZATION.finditer(lowered):
        start, end = match.span(2)
        label = text[match.start() : start]
        if _PARAMETER.match(match[2]):
            continue
        if match[1] == "basic" and kind_of(text[start:end], Promise.SECRET, Syntax.SENTENCE):
            yield Secret(start, end, PASSWORD, label)
            continue
        kind = kind_of(text[start:end], Promise.TOKEN, Syntax.SENTENCE)
        if kind:
            yield Secret(start, end, kind, label)


def _in_cookies(text: str, lowered: str) -> Iterator[Secret]:
    position = 0
    for header in _COOKIE_HEADER.finditer(lowered):
        if header.start() < position:
            continue
        position = header.end()
        cookie = _COOKIE.match(lowered, position)
        while cookie:
            position = cookie.end()
            start, end = cookie.span(2)
            kind = kind_of(text[start:end], Promise.TOKEN, Syntax.LITERAL)
            if kind and _SESSION_COOKIE.search(cookie[1]):
                yield Secret(start, end, kind, cookie[1])
            cookie = _COOKIE.match(lowered, position)


def _in_commands(text: str, lowered: str) -> Iterator[Secret]:
    for match in _OPTION.finditer(lowered):
        option = text[match.start() : match.end()]
        if option == "-S" or lowered.startswith("-asplaintext", match.start()):
            plain = _BEFORE_OPTION.search(lowered, max(match.start() - _LOOK_BACK_CHARS, 0), match.start())
            if plain and _is_password(text[plain.start(1) : plain.end(1)]):
                yield Secret(*plain.span(1), PASSWORD, option)
        value = _value_of_option(text, lowered, option, match.end())
        if value and _is_password(text[value.start : value.end]):
            yield Secret(value.start, value.end, PASSWORD, option)


def _in_sql(text: str, lowered: str) -> Iterator[Secret]:
    for match in _IDENTIFIED.finditer(lowered):
        value = read_quoted(text, match.end()) or read_bare(text, match.end(), separator=";")
        if not value:
            continue
        password = text[value.start : value.end]
        is_sql_string = value.is_quoted and text[value.start - 1] != "`"
        is_statement = is_sql_string or _names_user(lowered, match.start())
        if is_statement and _is_password(password):
            yield Secret(value.start, value.end, PASSWORD, match[0])


def _names_user(lowered: str, end: int) -> bool:
    return _SQL_USER.search(lowered, max(end - _LOOK_BACK_CHARS, 0), end) is not None


def _value_of_option(text: str, lowered: str, option: str, start: int) -> Value | None:
    programs = _TAKES_PASSWORD.get(option)
    if not programs:
        return None
    is_attached = text[start : start + 1] != " "
    if option == "-p" and is_attached:
        programs = _MYSQL
    before = lowered[max(start - _LOOK_BACK_CHARS, 0) : start - len(option)]
    is_known = programs.search(before)
    follows_user = option == "-p" and not is_attached and _USER_OPTION.search(before)
    if not is_known and not follows_user:
        return None
    if not is_attached:
        start += 1
    value = read_quoted(text, start) or read_bare(text, start)
    if not value or _OPTION_NAME.fullmatch(text, value.start, value.end):
        return None
    if not is_known and not is_surely_random(text[value.start : value.end]):
        return None
    if option == "-U":
        return value._replace(start=value.end - len(text[value.start : value.end].partition("%")[2]))
    if _PROGRAMS_BY_OPTION[option] != "curl":
        return value
    user, colon, password = text[value.start : value.end].partition(":")
    if colon and not password and looks_random(user):
        return value._replace(end=value.end - 1)
    return value._replace(start=value.end - len(password))


_OPTION_MARKERS = (" -p", " -a", " -u", " -w", " -k", " -n", "sudo -s", " --user", " --proxy-user")
ADDRESS_FINDERS = (
    Finder(["://"], _in_urls),
    Finder(["@tcp("], _in_go_addresses),
    Finder(["sig=", "signature="], _signatures),
    Finder(["bearer"], _bearer_tokens),
    Finder(["authorization"], _authorizations),
    Finder(["cookie"], _in_cookies),
    Finder(_OPTION_MARKERS, _in_commands),
    Finder(["identified "], _in_sql),
    Finder(list(_BY_LATER_MARKER), _before_markers),
)
