"""Well-known secret shapes, and the placeholders that stand for them on disk."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

PLACEHOLDER = re.compile(r"\[redacted [a-z-]{3,30} #[0-9a-f]{6}\]")
_SHORTEST = 14
_REMEMBERED = 20_000

# Each text is redacted twice, to hash it and to store it.
_without_secrets: set[tuple[int, int]] = set()


class Shape(NamedTuple):
    kind: str
    marker: str
    """A literal in every match: looking for it is several times faster than running the pattern."""
    pattern: re.Pattern[str]


def _token(kind: str, marker: str, rest: str) -> Shape:
    # The marker comes first so that the engine can skip to it. It must start a word, or follow an escape.
    start = rf"(?:(?<![A-Za-z0-9]{marker})|(?<=\\[nrt]{marker})|(?<=\dm{marker}))"
    return Shape(kind, marker, re.compile(f"{marker}{start}{rest}"))


def _value(kind: str, marker: str, pattern: str) -> Shape:
    return Shape(kind, marker, re.compile(pattern))


_KEY = "[A-Za-z0-9_-]"
_ASSIGNED = r"""\\?["']?[ ]{0,3}[=:][ ]{0,3}\\?["']?"""
_MIXED = r"(?=[A-Za-z_+/.=~-]{0,60}\d)(?P<secret>[A-Za-z0-9_+/=~-][A-Za-z0-9_+/.=~-]{15,}+)(?![(\[])"
_SHAPES = (
    _token("anthropic-key", "sk-ant-", f"{_KEY}{{16,}}"),
    _token("openai-key", "sk-", rf"(?:(?:proj|svcacct|admin|or-v1)-{_KEY}{{20,}}|[A-Za-z0-9]{{32,}})"),
    _token("github-token", "gh", "[pousr]_[A-Za-z0-9]{20,}"),
    _token("github-token", "github_pat_", r"\w{20,}"),
    _token("gitlab-token", "glpat-", f"{_KEY}{{20,}}"),
    _token("aws-key", "AKIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("aws-key", "ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("google-key", "AIza", f"{_KEY}{{30,}}"),
    _token("google-token", "ya29", rf"\.{_KEY}{{20,}}"),
    _token("slack-token", "xox", "[abeprs]-[A-Za-z0-9-]{10,}"),
    _token("stripe-key", "sk_", "(?:live|test)_[A-Za-z0-9]{16,}"),
    _token("stripe-key", "rk_live_", "[A-Za-z0-9]{16,}"),
    _token("npm-token", "npm_", "[A-Za-z0-9]{36,}"),
    _token("pypi-token", "pypi-AgE", f"{_KEY}{{30,}}"),
    _token("huggingface-token", "hf_", "[A-Za-z0-9]{30,}"),
    _token("jwt", "eyJ", rf"{_KEY}{{8,1000}}+\.eyJ{_KEY}{{8,}}+(?:\.{_KEY}*)?"),
    _value("slack-webhook", "hooks.slack", r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})"),
    _value("aws-secret", "secret_access_key", f"secret_access_key{_ASSIGNED}{_MIXED}"),
    _value("bearer-token", "Bearer ", f"Bearer {_MIXED}"),
    _value("credential", "_KEY", f"_KEY(?:(?<=API_KEY)|(?<=SECRET_KEY)|(?<=ACCESS_KEY)){_ASSIGNED}{_MIXED}"),
    _value("credential", "SECRET", f"SECRET{_ASSIGNED}{_MIXED}"),
    _value("credential", "TOKEN", f"TOKEN{_ASSIGNED}{_MIXED}"),
    _value("password", "PASSWORD=", r"""PASSWORD=\\?["']?(?P<secret>[^\s"'`$<{\\\[(][^\s"'`\\(]{5,200}+)(?!\()"""),
    _value("password", "://", r"://[^\s:/@]{0,100}+:(?P<secret>[^\s/@$<{\[*][^\s/@]{2,200}+)@"),
)

_PEM_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_PEM_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}")
_PEM_FRAGMENT = re.compile(r"(?:\s|\\[nr]){1,4}[A-Za-z0-9+/=]{8,}")
_PEM_REACH = 12_000


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    """The body between a key's edges. Output that was cut may have lost either edge."""
    edges = list(_PEM_EDGE.finditer(text))
    for before, after in zip([None, *edges], [*edges, None], strict=True):
        begins, ends = before and before[1] == "BEGIN", after and after[1] == "END"
        start, end = before.end() if before else 0, after.start() if after else len(text)
        if not begins and not ends:
            continue
        start, end = (start, min(end, start + _PEM_REACH)) if begins else (max(start, end - _PEM_REACH), end)
        lines = [line.span() for line in _PEM_LINE.finditer(text, start, end)]
        if lines and begins and ends:
            yield start, end
        elif lines and ends:
            yield lines[0][0], end
        elif begins:
            last = lines[-1][1] if lines else start
            fragment = _PEM_FRAGMENT.match(text, last, end)
            if lines or fragment:
                yield start, fragment.end() if fragment else last


def _found(text: str) -> Iterator[tuple[int, int, str]]:
    """Start, end and placeholder of each secret, in order and without overlap."""
    spans = [(*span, "private-key", "") for span in _private_keys(text)] if "PRIVATE KEY" in text else []
    for kind, marker, pattern in _SHAPES:
        if marker in text:
            for match in pattern.finditer(text):
                start, end = match.span(match.lastgroup or 0)
                spans.append((start, end, kind, text[match.start() : start]))
    position = 0
    for start, end, kind, label in sorted(spans, key=lambda span: span[0]):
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
