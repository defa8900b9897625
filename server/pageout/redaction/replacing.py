"""Put placeholders in the place of secrets."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache

from pageout.conversation.text_cache import TextCache
from pageout.redaction.custom import current_patterns
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.names import promise_of
from pageout.redaction.scanning import secrets_in
from pageout.redaction.secret import GUESSABLE_KINDS, Secret

_TAG_DIGITS = 6
# A field's value is known to its end, so these count as any other character.
_ENDS_A_LITERAL = lazy_pattern(r'["\\\n]|\A ')
_HEADERS = ("authorization", "proxy-authorization", "cookie", "set-cookie")
_LONGEST_NAME_CHARS = 200
_NAMES_CACHED = 500
_SHORT_CHARS = 1_000
_SHORT_TEXTS_CACHED = 500

# Each text is redacted twice, to hash it and to store it.
_has_no_secrets: TextCache[bool] = TextCache()


def redact(text: str) -> str:
    """The text with a placeholder for each secret."""
    patterns = current_patterns()
    if len(text) <= _SHORT_CHARS:
        return _redact_short(text, patterns)
    if _has_no_secrets.get(text, patterns):
        return text
    redacted = _redact(text)
    if redacted == text:
        _has_no_secrets.put(text, True, patterns)
    return redacted


@lru_cache(maxsize=_SHORT_TEXTS_CACHED)
def _redact_short(text: str, _patterns: tuple[str, ...]) -> str:
    """Keys, names and paths come again and again."""
    return _redact(text)


def _redact(text: str) -> str:
    secrets = secrets_in(text)
    if not secrets:
        return text
    return "".join(replace_secrets(text, secrets))


def redact_field(value: str, name: str) -> str:
    """Redact a JSON string, which only its field's name may mark as a secret."""
    redacted = redact(value)
    if not name or len(name) > _LONGEST_NAME_CHARS or not _may_mark_a_secret(name) or redacted != value:
        return redacted
    label = f'{name}: "'
    inside = []
    for secret in secrets_in(label + _ENDS_A_LITERAL.sub("_", value) + '"'):
        start, end = max(secret.start - len(label), 0), min(secret.end - len(label), len(value))
        if start < end:
            inside.append(secret._replace(start=start, end=end))
    return "".join(replace_secrets(value, inside))


@lru_cache(maxsize=_NAMES_CACHED)
def _may_mark_a_secret(name: str) -> bool:
    return promise_of(name) is not None or name.lower() in _HEADERS


def replace_secrets(text: str, secrets: list[Secret]) -> Iterator[str]:
    """The pieces of the redacted text: what lies between the secrets, and each one's replacement, in turn."""
    position = 0
    for secret in secrets:
        yield text[position : secret.start]
        yield secret.quote + placeholder_for(secret, text) + secret.quote
        position = secret.end
    yield text[position:]


def placeholder_for(secret: Secret, text: str) -> str:
    """Its tag is a short hash that tells secrets apart."""
    seed = hashlib.sha256(text[secret.start : secret.end].encode(errors="replace")).digest()
    if secret.kind in GUESSABLE_KINDS:
        # One guess in 256 fits such a tag, so it confirms none.
        seed = secret.label.encode(errors="replace") + seed[:1]
    return f"[redacted {secret.kind} #{hashlib.sha256(seed).hexdigest()[:_TAG_DIGITS]}]"
