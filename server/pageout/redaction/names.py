"""What the name of a variable, field or flag says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache

from pageout.redaction.lazy_pattern import lazy_pattern


class Promise(Enum):
    """What a name says that its value is."""

    PASSWORD = auto()
    """Anything that a person may choose."""
    SECRET = auto()
    """That too, but the same names also hold the name of a stored secret."""
    TOKEN = auto()
    """Something that a machine made."""
    MAYBE = auto()
    """A secret only if it is long and random."""
    UNLIKELY = auto()
    """Mostly an id or a hash, so a secret only if it is longer still and in base64."""


_AFTER_STEM = (
    "base|data|value|string|hex|b64|base64|plain|confirmation|confirm|old|new|prod|production|staging|dev|live"
)
SUFFIX = rf"(?:[_.-]?(?:{_AFTER_STEM}|test|\d\d?))?"
"""What may follow the telling word. Most other words, as in `password_file`, make it something else."""

_LONGEST_NAME_CHARS = 64
_NAMES_CACHED = 4_096
# "API key" is one name, and the letter of an escape is no part of one.
_NAME_BACKWARDS = lazy_pattern(r"(?i:yek )?(?:(?![nrt]\\|m[\d;]{1,12}\[)[A-Za-z0-9_.-])*")
_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SUFFIX_AT_END = lazy_pattern(rf"{SUFFIX}\Z", re.IGNORECASE)

_PASSWORD = r"pass(?:word|wd|phrase|code|wort)|\w (?:pass|pwd?)|(?:db|store|key|require|ssh|pg|src|dest)pass"
_PASSWORD_ENDING = lazy_pattern(rf"(?:{_PASSWORD}|masterauth|(?:bind|root)pw|\bpsk|rediscli auth|^pwd)\Z")
_NO_PASSWORD = lazy_pattern(
    r"\b(?:has|is|show|hide|forgot|reset|change|require|invalid|wrong|missing|enter|hashed|weak|label|error|err) pass"
    r"|\b(?:first|second|last|next|render|single|multi|one|tests?|to|per|compiler|shadow|old|no) (?:pass|pwd)\Z"
)
_NO_TOKEN = lazy_pattern(
    r"(?:page|next|prev|previous|continuation|pagination|paging|cursor|sync|resume|delta|cancel|cancellation"
    r"|idempotency|request|public key|change|lock|design|dkim"
    r"|\b(?:bos|eos|pad|unk|sep|cls|mask|start|end|stop|last|first))"
    r" ?token\Z"
)
_SECRET_KEY = lazy_pattern(r"(?:secret|signing|encryption|master) ?key\Z")
_TOKEN_KEY = lazy_pattern(
    r"(?:api|access|account|private|priv|auth|app|application|client|service|license|licence|subscription|admin|role"
    r"|shared|preshared|session|consumer|hmac|jwt|aes|crypto|cipher|deploy|write|server|tls|functions|webhook) ?key\Z"
)
_NO_KEY = lazy_pattern(
    r"\b(?:public|pub|publishable|site|cache|idempotency|partition|sort|primary|foreign|object|storage|host|gpg|row"
    r"|routing|lock|hash|index|project|issue|bucket|s|file|ssh|web ?socket|query|dedup|cookie|state"
    r"|recv|entity|item|node|record|message|group|task|run"
    r"|job|thread|event|unique|map|asset|blob|image|doc|document|parent|lookup|verify|verification|kms|etag|shard|signed|trusted)\b"
)
# A variable such as API_KEY_EU holds a key, and one such as API_KEY_ID only describes one.
_QUALIFIED = lazy_pattern(r"(\w*(?:PASSWORD|SECRET|TOKEN|KEY))((?:_[A-Z0-9]+)+)")
_DESCRIBES = lazy_pattern(
    r"_(?:IDS?|UUID|HASH|DIGEST|SHA\d*|FINGERPRINT|FILE|PATH|DIR|UR[LI]|ENDPOINT|ARN|NAME|VERSION|ADDRESS|CONTRACT|MINT"
    r"|PREFIX|HEADER|TYPE|RE|REGEX|PATTERN|CHARS|CHARSET|ALPHABET|FORMAT|TTL|EXPIR\w*|AT|MS|ALG\w*|PUBLIC|PUB|REF)(?![A-Z])"
)


def name_before(text: str, end: int) -> str:
    backwards = text[max(end - _LONGEST_NAME_CHARS, 0) : end][::-1]
    name = _NAME_BACKWARDS.match(backwards)
    if not name:
        return ""
    return name[0][::-1]


@lru_cache(maxsize=_NAMES_CACHED)
def promise_of(name: str) -> Promise | None:
    """None for a name that holds no secret."""
    promise = _promise_of_ending(name)
    if promise is None and is_plural(name):
        return _promise_of_plural(name)
    qualified = _QUALIFIED.fullmatch(name)
    if promise is None and qualified and not _DESCRIBES.search(qualified[2]) and _promise_of_ending(qualified[1]):
        return Promise.TOKEN
    return promise


def is_plural(name: str) -> bool:
    return name.lower().endswith(("passwords", "secrets", "tokens", "keys"))


def _promise_of_plural(name: str) -> Promise | None:
    """Lists of secrets mostly hold their names, and lists of tokens a lexer's words."""
    promise = _promise_of_ending(name[:-1])
    if promise in (None, Promise.PASSWORD, Promise.UNLIKELY):
        return promise
    return Promise.MAYBE


def _promise_of_ending(name: str) -> Promise | None:
    words = " ".join(_WORD.findall(_SUFFIX_AT_END.sub("", name))).lower()
    if _PASSWORD_ENDING.search(words):
        if _NO_PASSWORD.search(words):
            return Promise.MAYBE
        return Promise.PASSWORD
    if words.endswith((" pat", " pin")):
        return Promise.TOKEN
    if words.endswith("secret") or _SECRET_KEY.search(words):
        return Promise.SECRET
    if words in ("pass", "pw"):
        # Test runners print PASS before the name of a test.
        return None if name == "PASS" else Promise.TOKEN
    if words.endswith("token") and not _NO_TOKEN.search(words):
        return Promise.TOKEN
    if _TOKEN_KEY.search(words) and "public" not in words:
        return Promise.TOKEN
    if words.rpartition(" ")[2] == "key":
        return _promise_of_other_key(name, words)
    if words.endswith(("auth", " salt", " pepper", " credential")) and name.isupper():
        return Promise.TOKEN
    if words.endswith(" login"):
        return Promise.MAYBE
    if words == "login":
        return Promise.UNLIKELY
    if words.rpartition(" ")[2] in ("auth", "credential", "credentials", "creds", "salt", "pepper"):
        return Promise.MAYBE
    return None


def _promise_of_other_key(name: str, words: str) -> Promise | None:
    """Services are too many to list, so a key is taken for theirs unless its name says that it only identifies."""
    if words in ("key", "primary key", "secondary key"):
        return Promise.UNLIKELY
    if _NO_KEY.search(words):
        return None
    if name.endswith((".key", "._key")):
        return Promise.UNLIKELY
    return Promise.MAYBE
