"""The placeholders that stand for secrets on disk."""

import hashlib
import re
from collections.abc import Iterable, Iterator

from pageout.redaction.shapes import secrets_in

PLACEHOLDER = re.compile(r"\[redacted [a-z-]{3,30} #[0-9a-f]{6}\]")
_SHORTEST = 14
_LONGEST_FIELD = 4_096
_REMEMBERED = 20_000

# Each text is redacted twice, to hash it and to store it.
_without_secrets: set[tuple[int, int]] = set()


def _found(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and placeholder of each secret, in order and without overlap."""
    position = 0
    for start, end, kind, label in sorted(secrets_in(text), key=lambda secret: secret.start):
        if start >= position:
            position = end
            yield start, end, f"[redacted {kind} #{_tag(kind, label, text[start:end])}]"


def _tag(kind: str, label: str, secret: str) -> str:
    """Tells secrets apart. A password can be guessed, so its tag gives away only one byte of its hash."""
    digest = hashlib.sha256(secret.encode(errors="replace")).digest()
    seed = label.encode(errors="replace") + digest[:1] if kind == "password" else digest
    return hashlib.sha256(seed).hexdigest()[:6]


def redact(text: str) -> str:
    if len(text) < _SHORTEST or (key := (hash(text), len(text))) in _without_secrets:
        return text
    pieces, position = [], 0
    for start, end, placeholder in _found(text):
        pieces += [text[position:start], placeholder]
        position = end
    if pieces:
        return "".join([*pieces, text[position:]])
    if len(_without_secrets) > _REMEMBERED:
        _without_secrets.clear()
    _without_secrets.add(key)
    return text


def redact_field(name: str, value: str) -> str:
    """In JSON, the label that marks a secret is a string of its own."""
    if len(value) > _LONGEST_FIELD or not name.lower().endswith(("key", "secret", "token", "password")):
        return redact(value)
    label = f'{name}: "'
    return redact(label + value).removeprefix(label)


class Revealer:
    """Puts back into archived text the secrets that the live messages still hold."""

    def __init__(self, live_texts: Iterable[str]) -> None:
        self._texts = live_texts
        self._secrets: dict[str, str] | None = None

    def __call__(self, text: str) -> str:
        if "[redacted " not in text:
            return text
        return PLACEHOLDER.sub(lambda match: self._known().get(match[0], match[0]), text)

    def conceal(self, text: str) -> str:
        """The reverse. An excerpt may have lost the label by which a secret is recognised."""
        for placeholder, secret in (self._secrets or {}).items():
            text = text.replace(secret, placeholder) if len(secret) >= _SHORTEST else text
        return text

    def _known(self) -> dict[str, str]:
        if self._secrets is None:
            self._secrets = {}
            for text in self._texts:
                for start, end, placeholder in _found(text):
                    # Two secrets with one tag: the placeholder is safer than the wrong one.
                    if self._secrets.setdefault(placeholder, text[start:end]) != text[start:end]:
                        self._secrets[placeholder] = placeholder
        return self._secrets
