"""Put placeholders in the place of secrets."""

import hashlib
from collections.abc import Iterator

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
_LEAST_CACHED_CHARS = 100

# Each text is redacted twice, to hash it and to store it.
_has_no_secrets: TextCache[bool] = TextCache()


def redact(text: str) -> str:
    """The text with a placeholder for each secret."""
    is_worth_caching = len(text) >= _LEAST_CACHED_CHARS
    if is_worth_caching and _has_no_secrets.get(text, current_patterns()):
        return text
    secrets = secrets_in(text)
    if secrets:
        return "".join(replace_secrets(text, secrets))
    if is_worth_caching:
        _has_no_secrets.put(text, True, current_patterns())
    return text


def redact_field(value: str, name: str) -> str:
    """Redact a JSON string, which only its field's name may mark as a secret."""
    redacted = redact(value)
    if redacted != value or not name or len(name) > _LONGEST_NAME_CHARS:
        return redacted
    if promise_of(name) is None and name.lower() not in _HEADERS:
        return value
    label = f'{name}: "'
    inside = []
    for secret in secrets_in(label + _ENDS_A_LITERAL.sub("_", value) + '"'):
        start, end = max(secret.start - len(label), 0), min(secret.end - len(label), len(value))
        if start < end:
            inside.append(secret._replace(start=start, end=end))
    return "".join(replace_secrets(value, inside))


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
