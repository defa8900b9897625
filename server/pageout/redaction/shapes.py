"""The well-known shapes of secrets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pageout.conversation.casing import lowered_in_place


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    label: str = ""
    """The text that marked it as a secret, where its own shape does not."""


def _token(kind: str, marker: str, rest: str) -> tuple[str, str, re.Pattern[str]]:
    # The marker comes first so that the engine can skip to it. It must start a word, or follow an escape.
    start = rf"(?:(?<![A-Za-z0-9]{marker})|(?<=\\[nrt]{marker})|(?<=\dm{marker})|(?<=%[0-9A-F]{{2}}{marker}))"
    return kind, marker, re.compile(f"{marker}{start}{rest}")


_KEY = "[A-Za-z0-9_-]"
_TOKENS = (
    _token("anthropic-key", "sk-ant-", f"{_KEY}{{16,}}"),
    _token("openai-key", "sk-", rf"(?:(?:proj|svcacct|admin|or-v1)-{_KEY}{{20,}}|[A-Za-z0-9]{{32,}})"),
    _token("groq-key", "gsk_", "[A-Za-z0-9]{30,}"),
    _token("github-token", "gh", "[pousr]_[A-Za-z0-9]{20,}"),
    _token("github-token", "github_pat_", r"\w{20,}"),
    _token("gitlab-token", "glpat-", f"{_KEY}{{20,}}"),
    _token("aws-key", "AKIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("aws-key", "ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),
    _token("google-key", "AIza", f"{_KEY}{{30,}}"),
    _token("google-token", "ya29", rf"\.{_KEY}{{20,}}"),
    _token("google-secret", "GOCSPX-", f"{_KEY}{{20,}}"),
    _token("slack-token", "xox", "[abeprs]-[A-Za-z0-9-]{10,}"),
    _token("slack-token", "xapp-", r"\d-[A-Za-z0-9-]{10,}"),
    _token("slack-webhook", "hooks", r"\.slack\.com/services/[A-Za-z0-9/]{20,}"),
    _token("stripe-key", "sk_", "(?:live|test)_[A-Za-z0-9]{16,}"),
    _token("stripe-key", "rk_live_", "[A-Za-z0-9]{16,}"),
    _token("webhook-secret", "whsec_", "[A-Za-z0-9+/]{24,}"),
    _token("sendgrid-key", "SG", rf"\.{_KEY}{{16,32}}+\.{_KEY}{{30,}}"),
    _token("npm-token", "npm_", "[A-Za-z0-9]{36,}"),
    _token("pypi-token", "pypi-AgE", f"{_KEY}{{30,}}"),
    _token("huggingface-token", "hf_", "[A-Za-z0-9]{30,}"),
    _token("jwt", "eyJ", rf"{_KEY}{{8,1000}}+\.eyJ{_KEY}{{8,}}+(?:\.{_KEY}*)?"),
)

# These run on the text in lower case. Each ends in the value, which must then not look like code.
_ASSIGNED = r"""\\?["']?[ ]{0,3}[=:][ ]{0,3}\\?["']?"""
_LONG = r"([a-z0-9_+/~-][a-z0-9_+/.=~-]{15,}+)(?![(\[])"
_LABELLED = tuple(
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("aws-secret", f"key(?:(?<=secret_access_key)|(?<=secretaccesskey)){_ASSIGNED}{_LONG}"),
        (
            "credential",
            f"key(?:(?<=api.key)|(?<=apikey)|(?<=secret.key)|(?<=access.key)|(?<=accountkey)){_ASSIGNED}{_LONG}",
        ),
        ("credential", f"secret{_ASSIGNED}{_LONG}"),
        ("credential", f"token{_ASSIGNED}{_LONG}"),
        ("bearer-token", f"bearer {_LONG}"),
        ("password", r"authorization: basic ([a-z0-9+/=]{12,})"),
        ("password", rf"""password{_ASSIGNED}([^\s"'`$<{{\\\[(,;)][^\s"'`\\(\[,;)]{{5,200}}+)(?![(\[])"""),
        ("password", r"""://[^\s:/@"']{0,100}+:([^\s/@$<{\[*"',?][^\s/@"',?]{2,200}+)@"""),
    )
)
_NAME_IN_CODE = re.compile(r"/?[A-Za-z]++(?:[._/-]{1,2}(?:[A-Za-z]++\d{0,2}|\d{1,2}))*+\d?[.!?:]?")


def secrets_in(text: str) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        yield from (Secret(start, end, "private-key") for start, end in _private_keys(text))
    for kind, marker, pattern in _TOKENS:
        # Looking for the marker is several times faster than running the pattern.
        if marker in text:
            yield from (Secret(*match.span(), kind) for match in pattern.finditer(text))
    lowered = lowered_in_place(text)
    for kind, pattern in _LABELLED:
        for match in pattern.finditer(lowered):
            start, end = match.span(1)
            is_in_url = match[0].startswith("://")
            if match[1] != "password" and (is_in_url or not _is_code(text[start:end], text[match.start() : start])):
                yield Secret(start, end, kind, text[match.start() : start])


def _is_code(value: str, label: str) -> bool:
    """`TOKEN = settings.API_TOKEN` names a secret and holds none. In an environment file, a plain word is the value."""
    if label.rstrip("\"'\\") == "PASSWORD=" and value.isalnum():
        return False
    return _NAME_IN_CODE.fullmatch(value) is not None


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
