"""The placeholders that stand for secrets on disk."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from pageout.conversation.text_cache import TextCache
from pageout.redaction.shapes import secrets_in

PLACEHOLDER = re.compile(r"\[redacted [a-z-]{3,30} #[0-9a-f]{6}\]")
_TAG_DIGITS = 6
# A shorter text holds no secret together with what marks it, and a shorter secret could be any word.
_SHORTEST_CHARS = 14
_LONGEST_FIELD_CHARS = 4_096
_SECRET_FIELD_ENDINGS = ("key", "secret", "token", "password")

# Each text is redacted twice, to hash it and to store it.
_has_no_secrets: TextCache[bool] = TextCache()


def redact(text: str) -> str:
    """The text with a placeholder for each secret."""
    if len(text) < _SHORTEST_CHARS or _has_no_secrets.get(text):
        return text
    pieces = []
    position = 0
    for start, end, placeholder in _replacements(text):
        pieces += [text[position:start], placeholder]
        position = end
    if not pieces:
        _has_no_secrets.put(text, True)
        return text
    pieces.append(text[position:])
    return "".join(pieces)


def redact_field(name: str, value: str) -> str:
    """Redact a JSON string, which only its field's name may mark as a secret."""
    if len(value) > _LONGEST_FIELD_CHARS or not name.lower().endswith(_SECRET_FIELD_ENDINGS):
        return redact(value)
    label = f'{name}: "'
    return redact(label + value).removeprefix(label)


def _replacements(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and placeholder of each secret, in order and without overlap."""
    position = 0
    for start, end, kind, label in sorted(secrets_in(text), key=lambda secret: secret.start):
        if start >= position:
            position = end
            yield start, end, f"[redacted {kind} #{_tag(kind, label, text[start:end])}]"


def _tag(kind: str, label: str, secret: str) -> str:
    """A short hash that tells secrets apart."""
    seed = hashlib.sha256(secret.encode(errors="replace")).digest()
    if kind == "password":
        # A password can be guessed, so its tag gives away only one byte of its hash.
        seed = label.encode(errors="replace") + seed[:1]
    return hashlib.sha256(seed).hexdigest()[:_TAG_DIGITS]


class Revealer:
    """Puts back into archived text the secrets that the live messages still hold."""

    def __init__(self, live_texts: Iterable[str]) -> None:
        self._live_texts = live_texts
        self._secrets: dict[str, str] | None = None
        """Each secret by its placeholder. None until a placeholder is met."""

    def __call__(self, text: str) -> str:
        if "[redacted " not in text:
            return text
        return PLACEHOLDER.sub(self._secret_for, text)

    def conceal(self, text: str) -> str:
        """Put the placeholders back. `redact` is not enough: an excerpt may have lost the label that marks a secret."""
        if self._secrets is None:
            return text
        for placeholder, secret in self._secrets.items():
            if len(secret) >= _SHORTEST_CHARS:
                text = text.replace(secret, placeholder)
        return text

    def _secret_for(self, match: re.Match[str]) -> str:
        if self._secrets is None:
            self._secrets = _secrets_by_placeholder(self._live_texts)
        placeholder = match[0]
        return self._secrets.get(placeholder, placeholder)


def _secrets_by_placeholder(texts: Iterable[str]) -> dict[str, str]:
    secrets: dict[str, str] = {}
    for text in texts:
        for start, end, placeholder in _replacements(text):
            secret = text[start:end]
            if placeholder not in secrets:
                secrets[placeholder] = secret
            elif secrets[placeholder] != secret:
                # Two secrets with one tag: the placeholder is safer than the wrong one.
                secrets[placeholder] = placeholder
    return secrets
