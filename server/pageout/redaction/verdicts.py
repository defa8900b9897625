"""Whether the value under a secret's name is a secret, or only code, a reference, a sample or a remark."""

from enum import Enum, auto

from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import Promise
from pageout.redaction.secret import PASSWORD
from pageout.redaction.wording import is_name_of_words, looks_random, reads_as_words


class Syntax(Enum):
    """Where a value stands."""

    LITERAL = auto()
    """In quotes, or in an XML element."""
    SETTING = auto()
    """Bare, where no variable could stand: an environment file, a flag, a URL."""
    CODE = auto()
    """Bare, where a variable could stand."""
    ARGUMENT = auto()
    """In quotes after its name in a call or a list, where the next name could stand as well."""
    ITEM = auto()
    """In a list, a table or a call that is given the name, where patterns and other names stand as well."""
    SENTENCE = auto()
    """After its name and a space."""


_SHORTEST = {Promise.PASSWORD: 4, Promise.SECRET: 8, Promise.TOKEN: 10, Promise.MAYBE: 20, Promise.UNLIKELY: 32}
_SHORTEST_IN_CODE = 6
_SHORTEST_ITEM = 8
_SHORTEST_CREDENTIAL = 16
_JUDGED_CHARS = 200
_LONGEST_WORD = 14
_LONGEST_SHORT_NAME = 3

_TEMPLATE = lazy_pattern(
    r"\$\{[\w{ ].*\}|\$\{\{?\Z|\$\{\w+\Z|\$\([a-z<]{2}[\w./-]*(?:[ )]|\Z)|\{\{.*\}\}"
    r"|\{[{%]-?[\w. ]*\Z|#\{.*\}|<%|%\(\w+\)s"
    r"|\(\?[:P!=<]|\[\^?(?:0-9|a-[fz]|A-[FZ]|\\[wWdDsS])|(?i:abcdefghijklm)"
    r"|\[redacted|\[forgotten\]|\*{3}|•{3}|[xX]{5}|\.{3}|…"
)
_WHOLE_REFERENCE = lazy_pattern(
    r"<[\w .:/|-]+(?:@0x\w+)?>?"
    r"|\{[\w.\[\]'\"!:()]*\}|\[[A-Za-z _-]+\]|%\w+%|(?:%[sdvrq]\W*)+|\$\d+|\$[A-Z_][A-Z0-9_]*|\$env:\w+"
    r"|__\w+__|[a-z][a-z0-9+]{1,12}://.*|arn:.*|ENC[\[(].*|0x[0-9a-fA-F]{40}|(.)\1*|[\^~>=<]*v?\d+(?:\.[\dx]+)+\S*"
    r"|\$(?:2[aby]|argon2\w+|[156y])\$.*|\d{4}-\d\d-\d\d\S*|#[0-9a-fA-F]{6}|\(.* .*\)|\^.*\$"
    r"|[\W\d]{0,3}\[[^\]]+-.*\][+*{].*"
    r"|[\w@/.-]+@\d+\.\d+\.\d\S*|(?:[\da-f]{0,4}:){2,7}[\da-f]{0,4}(?:%\w+)?"
    r"|(?:ssh|ecdsa)-\S+ .*|(?:sha\d+|SHA256)[:-].*|pk_(?:live|test)_\w+|[\w.+-]+@[a-z-]+\.[a-z.]+"
)
_PATH = lazy_pattern(
    r"(?:~|\.\.?|[A-Z]:)?[/\\][\w./\\-]*|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|pfx|jks|crt|env|[jt]sx?|py|go)"
)
_SIGIL_AND_NAME = lazy_pattern(r"[$:@*&!%]{1,2}[A-Za-z_][\w.?>-]*")
_NAME_THEN_CODE = lazy_pattern(r"[$&*!({\[<]{0,2}([A-Za-z_$][\w$]*)(?:(?:\??\.|->|::)[A-Za-z_]|[(\[<]|[,;)}\]])")
_CHAIN = lazy_pattern(r"[a-z_$]\w*(?:\??\.[A-Za-z_]\w*)+")
_SAMPLE_WORDS = lazy_pattern(
    r"(?<![a-z])(?:your|example|placeholder|dummy|redacted|replace|insert|here)|change[_-]?(?:me|it|this)"
)
_NAMES_A_SECRET = lazy_pattern(
    r"(?i:passw|pwd|secret|token|credential)|(?<![a-z])(?:pass|key|hash)(?![a-z])|Pass|Key|Hash"
)
_NAME_OF_FIELD = lazy_pattern(r"(?:new|old|confirm|current|user)?(?:pass(?:word|wd|phrase)?|pwd)")
_KEYWORDS = lazy_pattern(
    r"true|false|null|none|nil|undefined|string|text|boolean|bool|number|integer|object|varchar|bytes|required|optional"
    r"|hidden|masked|filtered|empty|unset|missing|invalid|incorrect|enabled|disabled|default|prompt|stdin|value|test"
    r"|always|never|unknown|sensitive|encrypted|include|omit|same|auto|todo|user|name|email|input|error|field|plain"
)
_SENTENCE_WORDS = lazy_pattern(
    r"\b(?:the|is|an?|of|to|be|not|must|for|your|and|or|in|with|at|no|if)\b|pass|secret|[A-Z.:,]"
)
_PLAIN_WORD = lazy_pattern(r"[A-Z][a-z]+[:.?]?|[A-Z_]+")
_MESSAGE_KEY = lazy_pattern(r"[a-z_]+(?:\.[A-Za-z_]+)+")
_SELECTOR = lazy_pattern(r"[#.][a-z]+(?:(?:-[a-z]+)+|(?:[A-Z][a-z]{3,})+\d?)|[a-z]*\[[a-z-]+=.*\]")
_PATTERN_OR_FORMAT = lazy_pattern(r"[\\|]|\[.*\]|\(\?|\{.*\}")
_OPTION_WITH_VALUE = lazy_pattern(r"[a-z_-]{2,}=[a-z_./-]+|(?:env|file|fd):[\w./-]+")
_BASE64 = lazy_pattern(r"(?=.*[a-z])(?=.*[G-Z])(?!ssh|AAAA|MI[IG])[A-Za-z0-9+/]+=*")
_PREFIXED_ID = lazy_pattern(r"[a-z]{2,}[_-][0-9a-f]{1,12}")
_PUNCTUATION_OF_CODE = lazy_pattern(r"[()\[\]{}?<>,;]|==.")
_CALL_OR_FIELDS = lazy_pattern(r"[\w$]+\((?:[a-z_][a-z\d_]*(?:,[a-z]+)*\)?|\))?\Z|.*\(\)=>|\w+<[A-Z][a-z]*>\Z")
_CONSTANT = lazy_pattern(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
# Words with digits or a symbol, as people make up passwords: hunter2, Summer2024!, P@ssw0rd.
_MADE_UP = lazy_pattern(
    r"[A-Za-z][A-Za-z-]{2,}+(?:\d+[!@#$%&*?]*|[!@#$%&*]+\d+|!)|[A-Za-z]+(?:[0-9@$!]+[A-Za-z]+)+[\d!#]*"
)
_TECHNICAL_WORD = lazy_pattern(
    r"(?i:.*(?:sha|base|b|utf|int|md|aes|argon|pbkdf|oauth|x|v|arg|str|bytes|float|ipv)-?\d+)"
)
_NUMBERED_NAME = lazy_pattern(r"(?i:[a-z]*(?:pass(?:word|wd)?|pwd?|secret|value|input|param|field)\d)")


def kind_of(value: str, promise: Promise, syntax: Syntax) -> str | None:
    """The kind of secret that the value is, or None."""
    if len(value) < _SHORTEST[promise] or is_reference(value):
        return None
    value = value[:_JUDGED_CHARS]
    is_bare = syntax not in (Syntax.LITERAL, Syntax.ARGUMENT, Syntax.ITEM)
    if is_bare and _is_expression(value, syntax):
        return None
    if _SELECTOR.fullmatch(value):
        return None
    could_be_name = syntax not in (Syntax.SETTING, Syntax.LITERAL)
    if could_be_name and is_name_of_words(value):
        return None
    if not _suits_its_place(value, promise, syntax):
        return None
    if looks_random(value):
        if promise is Promise.PASSWORD or len(value) < _SHORTEST_CREDENTIAL:
            return PASSWORD
        return "credential"
    if promise is Promise.PASSWORD and _is_chosen_password(value, syntax):
        return PASSWORD
    if promise is Promise.SECRET and _is_chosen_secret(value, syntax):
        return PASSWORD
    if promise is Promise.TOKEN and syntax is Syntax.SETTING and _is_made_up(value):
        return PASSWORD
    return None


def is_reference(value: str) -> bool:
    """Whether the value says where the secret is, or only stands in for one."""
    value = value[:_JUDGED_CHARS]
    if (
        _TEMPLATE.search(value)
        or _WHOLE_REFERENCE.fullmatch(value)
        or _KEYWORDS.fullmatch(value.lower().removesuffix("?"))
    ):
        return True
    if _PATH.fullmatch(value) or _SIGIL_AND_NAME.fullmatch(value):
        return reads_as_words(value) or len(value) < _SHORTEST_IN_CODE
    return _SAMPLE_WORDS.search(value.lower()) is not None and reads_as_words(value)


def _suits_its_place(value: str, promise: Promise, syntax: Syntax) -> bool:
    """The less the name and the syntax say, the more the value has to look like a key."""
    if promise is Promise.UNLIKELY:
        return _BASE64.fullmatch(value) is not None
    if syntax is Syntax.ITEM:
        return len(value) >= _SHORTEST_ITEM and not _PATTERN_OR_FORMAT.search(value)
    if syntax is Syntax.SENTENCE and _PREFIXED_ID.fullmatch(value):
        return False
    is_chosen = promise in (Promise.PASSWORD, Promise.SECRET)
    if syntax in (Syntax.CODE, Syntax.SENTENCE) and not is_chosen:
        return not _PUNCTUATION_OF_CODE.search(value)
    return True


def _is_expression(value: str, syntax: Syntax) -> bool:
    if _CHAIN.fullmatch(value) and (reads_as_words(value) or _NAMES_A_SECRET.search(value)):
        return True
    if syntax is not Syntax.SETTING and len(value) < _SHORTEST_IN_CODE:
        return True
    if syntax is not Syntax.SETTING and _CALL_OR_FIELDS.match(value):
        return True
    if _OPTION_WITH_VALUE.fullmatch(value):
        return True
    code = _NAME_THEN_CODE.match(value)
    if not code:
        return False
    if len(code[1]) > _LONGEST_SHORT_NAME:
        return reads_as_words(code[1]) and (syntax is not Syntax.SETTING or not code[1].isupper())
    is_short_variable = syntax is not Syntax.SETTING and code[1].islower()
    return is_short_variable or reads_as_words(value)


def _is_chosen_password(value: str, syntax: Syntax) -> bool:
    if _is_made_up(value):
        return True
    if syntax in (Syntax.SENTENCE, Syntax.ARGUMENT, Syntax.ITEM):
        return False
    if syntax is Syntax.CODE:
        is_words_run_together = value.isascii() and value.isalpha() and value.islower() and len(value) > _LONGEST_WORD
        return value.isdigit() or (is_words_run_together and not _NAMES_A_SECRET.search(value))
    if _MESSAGE_KEY.fullmatch(value):
        return False
    if " " in value:
        return value.isascii() and not _SENTENCE_WORDS.search(value)
    if any(character.isdigit() for character in value):
        return not _CONSTANT.fullmatch(value)
    is_letters = value.isascii() and value.isalpha()
    if is_letters and value.islower():
        return not _NAME_OF_FIELD.fullmatch(value)
    if is_letters and syntax is Syntax.SETTING and not value.isupper():
        return value != "Password" and not _is_camel_case_name(value)
    return value.isascii() and not _PLAIN_WORD.fullmatch(value) and not _NAMES_A_SECRET.search(value)


def _is_camel_case_name(value: str) -> bool:
    return not value[1:].islower() and _NAMES_A_SECRET.search(value) is not None


def _is_chosen_secret(value: str, syntax: Syntax) -> bool:
    """Words with hyphens or slashes are how stored secrets are named, so they count only in an environment file."""
    if _is_made_up(value) and "-" not in value:
        return True
    if syntax is Syntax.SETTING:
        return "/" not in value and not _CONSTANT.fullmatch(value) and not _is_camel_case_name(value)
    return syntax is Syntax.LITERAL and value.isascii() and value.isalnum() and value.islower()


def _is_made_up(value: str) -> bool:
    return (
        bool(_MADE_UP.fullmatch(value)) and not _TECHNICAL_WORD.fullmatch(value) and not _NUMBERED_NAME.fullmatch(value)
    )
