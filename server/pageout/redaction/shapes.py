"""The well-known shapes of secrets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pageout.conversation.casing import lowered_in_place


class Secret(NamedTuple):
    """Where a secret stands in a text, and what kind it is."""

    start: int
    end: int
    kind: str
    label: str = ""
    """The text that marked it as a secret, where its own shape does not."""


def _prefixed(kind: str, marker: str, rest: str) -> tuple[str, str, re.Pattern[str]]:
    """The kind, marker and pattern of a secret that its own first characters, the marker, give away."""
    # The marker comes first so that the engine can skip to it. It must start a word, or follow an escape.
    start = rf"(?:(?<![A-Za-z0-9]{marker})|(?<=\\[nrt]{marker})|(?<=\dm{marker})|(?<=%[0-9A-F]{{2}}{marker}))"
    return kind, marker, re.compile(f"{marker}{start}{rest}")


_KEY_CHAR = "[A-Za-z0-9_-]"
_PREFIXED_SHAPES = (
    _prefixed("anthropic-key", "sk-ant-", f"{_KEY_CHAR}{{16,}}"),
    _prefixed("openai-key", "sk-", rf"(?:(?:proj|svcacct|admin|or-v1)-{_KEY_CHAR}{{20,}}|[A-Za-z0-9]{{32,}})"),
    _prefixed("groq-key", "gsk_", "[A-Za-z0-9]{30,}"),
    _prefixed("github-token", "gh", "[pousr]_[A-Za-z0-9]{20,}"),
    _prefixed("github-token", "github_pat_", r"\w{20,}"),
    _prefixed("gitlab-token", "glpat-", f"{_KEY_CHAR}{{20,}}"),
    _prefixed("aws-key", "AKIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _prefixed("aws-key", "ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _prefixed("google-key", "AIza", f"{_KEY_CHAR}{{30,}}"),
    _prefixed("google-token", "ya29", rf"\.{_KEY_CHAR}{{20,}}"),
    _prefixed("google-secret", "GOCSPX-", f"{_KEY_CHAR}{{20,}}"),
    _prefixed("slack-token", "xox", "[abeprs]-[A-Za-z0-9-]{10,}"),
    _prefixed("slack-token", "xapp-", r"\d-[A-Za-z0-9-]{10,}"),
    _prefixed("slack-webhook", "hooks", r"\.slack\.com/services/[A-Za-z0-9/]{20,}"),
    _prefixed("stripe-key", "sk_", "(?:live|test)_[A-Za-z0-9]{16,}"),
    _prefixed("stripe-key", "rk_live_", "[A-Za-z0-9]{16,}"),
    _prefixed("webhook-secret", "whsec_", "[A-Za-z0-9+/]{24,}"),
    _prefixed("sendgrid-key", "SG", rf"\.{_KEY_CHAR}{{16,32}}+\.{_KEY_CHAR}{{30,}}"),
    _prefixed("npm-token", "npm_", "[A-Za-z0-9]{36,}"),
    _prefixed("pypi-token", "pypi-AgE", f"{_KEY_CHAR}{{30,}}"),
    _prefixed("huggingface-token", "hf_", "[A-Za-z0-9]{30,}"),
    _prefixed("jwt", "eyJ", rf"{_KEY_CHAR}{{8,1000}}+\.eyJ{_KEY_CHAR}{{8,}}+(?:\.{_KEY_CHAR}*)?"),
)

# These run on the text in lower case. Each ends in the value, which must then not look like code.
_ASSIGNED = r"""\\?["']?[ ]{0,3}[=:][ ]{0,3}\\?["']?"""
_LONG_VALUE = r"([a-z0-9_+/~-][a-z0-9_+/.=~-]{15,}+)(?![(\[])"
_LABELLED_PATTERNS = (
    ("aws-secret", f"key(?:(?<=secret_access_key)|(?<=secretaccesskey)){_ASSIGNED}{_LONG_VALUE}"),
    (
        "credential",
        f"key(?:(?<=api.key)|(?<=apikey)|(?<=secret.key)|(?<=access.key)|(?<=accountkey)){_ASSIGNED}{_LONG_VALUE}",
    ),
    ("credential", f"secret{_ASSIGNED}{_LONG_VALUE}"),
    ("credential", f"token{_ASSIGNED}{_LONG_VALUE}"),
    ("bearer-token", f"bearer {_LONG_VALUE}"),
    ("password", r"authorization: basic ([a-z0-9+/=]{12,})"),
    ("password", rf"""password{_ASSIGNED}([^\s"'`$<{{\\\[(,;)][^\s"'`\\(\[,;)]{{5,200}}+)(?![(\[])"""),
    ("password", r"""://[^\s:/@"']{0,100}+:([^\s/@$<{\[*"',?][^\s/@"',?]{2,200}+)@"""),
)
_LABELLED_SHAPES = [(kind, re.compile(pattern)) for kind, pattern in _LABELLED_PATTERNS]
_NAME_IN_CODE = re.compile(r"/?[A-Za-z]++(?:[._/-]{1,2}(?:[A-Za-z]++\d{0,2}|\d{1,2}))*+\d?[.!?:]?")

_PEM_EDGE = re.compile(r"-----(BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_PEM_LINE = re.compile(r"[A-Za-z0-9+/=]{40,}")
_PEM_FRAGMENT = re.compile(r"(?:\s|\\[nr]){1,4}[A-Za-z0-9+/=]{8,}")
_LONGEST_PEM_CHARS = 12_000


def secrets_in(text: str) -> Iterator[Secret]:
    """Every secret of a known shape. They come in no order, and may overlap."""
    if "PRIVATE KEY" in text:
        yield from _private_keys(text)
    yield from _prefixed_secrets(text)
    yield from _labelled_secrets(text)


def _prefixed_secrets(text: str) -> Iterator[Secret]:
    for kind, marker, pattern in _PREFIXED_SHAPES:
        # Looking for the marker is several times faster than running the pattern.
        if marker in text:
            for match in pattern.finditer(text):
                yield Secret(match.start(), match.end(), kind)


def _labelled_secrets(text: str) -> Iterator[Secret]:
    lowered = lowered_in_place(text)
    for kind, pattern in _LABELLED_SHAPES:
        for match in pattern.finditer(lowered):
            is_example = match[1] == "password"
            if is_example:
                continue
            start, end = match.span(1)
            label = text[match.start() : start]
            is_in_url = label.startswith("://")
            if is_in_url or not _is_code(text[start:end], label):
                yield Secret(start, end, kind, label)


def _is_code(value: str, label: str) -> bool:
    """Whether a value only names a secret, as in `TOKEN = settings.API_TOKEN`."""
    # In an environment file, a plain word is the secret itself.
    if label.rstrip("\"'\\") == "PASSWORD=" and value.isalnum():
        return False
    return _NAME_IN_CODE.fullmatch(value) is not None


def _private_keys(text: str) -> Iterator[Secret]:
    """The body of each key, between its BEGIN and END edges. Output that was cut may have lost either edge."""
    start = 0
    is_after_begin = False
    for edge in _PEM_EDGE.finditer(text):
        is_end = edge[1] == "END"
        if is_after_begin and is_end:
            yield from _whole_key(text, start, edge.start())
        elif is_after_begin:
            yield from _key_without_end(text, start, edge.start())
        elif is_end:
            yield from _key_without_begin(text, start, edge.start())
        start = edge.end()
        is_after_begin = not is_end
    if is_after_begin:
        yield from _key_without_end(text, start, len(text))


def _whole_key(text: str, start: int, end: int) -> Iterator[Secret]:
    end = min(end, start + _LONGEST_PEM_CHARS)
    if _PEM_LINE.search(text, start, end):
        yield Secret(start, end, "private-key")
    else:
        # The middle was cut out, but the start of the first line may be left.
        yield from _key_without_end(text, start, end)


def _key_without_begin(text: str, earliest: int, end: int) -> Iterator[Secret]:
    first_line = _PEM_LINE.search(text, max(earliest, end - _LONGEST_PEM_CHARS), end)
    if first_line:
        yield Secret(first_line.start(), end, "private-key")


def _key_without_end(text: str, start: int, latest: int) -> Iterator[Secret]:
    latest = min(latest, start + _LONGEST_PEM_CHARS)
    end = start
    for line in _PEM_LINE.finditer(text, start, latest):
        end = line.end()
    cut_line = _PEM_FRAGMENT.match(text, end, latest)
    if cut_line:
        end = cut_line.end()
    if end > start:
        yield Secret(start, end, "private-key")
