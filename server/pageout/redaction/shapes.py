"""Keys and tokens that their own shape gives away, most by the prefix that their issuer puts on them."""

import re
import string
from collections.abc import Iterator

from pageout.redaction.finder import Finder
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.secret import Secret

_KEY = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_HEX = "[0-9a-f]"
_ENDS = "(?![A-Za-z0-9])"

# Each shape is a kind, its prefixes, and the pattern of what follows a prefix.
_SHAPES = (
    ("anthropic-key", "sk-ant-", f"{_KEY}{{16,}}"),
    ("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-or-v1-", f"{_KEY}{{20,}}"),
    ("openai-key", "sk-", f"{_ALNUM}{{32,}}"),
    ("groq-key", "gsk_", f"{_ALNUM}{{30,}}"),
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", f"{_ALNUM}{{20,}}"),
    ("github-token", "github_pat_", r"\w{20,}"),
    ("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas- glagent-", rf"{_KEY}{{20,}}(?:\.\w\w\.\w{{9}})?"),
    ("aws-key", "AKIA ASIA", f"[A-Z0-9]{{16}}{_ENDS}"),
    ("aws-key", "ABSK", "[A-Za-z0-9+/]{100,}=*"),
    ("google-key", "AIza", f"{_KEY}{{30,}}"),
    ("google-token", "ya29. ya29.c.", f"{_KEY}{{20,}}"),
    ("google-secret", "GOCSPX-", f"{_KEY}{{20,}}"),
    ("slack-token", "xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs-", "[A-Za-z0-9-]{15,}"),
    ("slack-token", "xapp-", r"\d-[A-Za-z0-9-]{13,}"),
    ("slack-webhook", "hooks.slack.com/services/ hooks.slack.com/triggers/", "[A-Za-z0-9/]{20,}"),
    ("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", rf"\d{{15,22}}/{_KEY}{{50,}}"),
    ("telegram-token", "bot", rf"\d{{8,10}}:AA{_KEY}{{28,}}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", f"{_ALNUM}{{16,}}"),
    ("webhook-secret", "whsec_", "[A-Za-z0-9+/]{24,}=*"),
    ("sendgrid-key", "SG.", rf"{_KEY}{{16,32}}+\.{_KEY}{{30,}}"),
    ("npm-token", "npm_", f"{_ALNUM}{{36,}}"),
    ("pypi-token", "pypi-AgE", f"{_KEY}{{30,}}"),
    ("huggingface-token", "hf_", f"{_ALNUM}{{30,}}"),
    ("jwt", "eyJ", rf"{_KEY}{{8,1000}}+\.eyJ{_KEY}{{8,}}+(?:\.{_KEY}*)?"),
    ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    ("atlassian-token", "ATATT3", "[A-Za-z0-9_=-]{100,}"),
    ("databricks-token", "dapi", rf"{_HEX}{{32}}(?:-\d)?{_ENDS}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", f"{_HEX}{{64}}"),
    ("docker-token", "dckr_pat_ dckr_oat_", f"{_KEY}{{24,}}"),
    ("doppler-token", "dp.pt. dp.st. dp.sa.", rf"(?:[a-z_-]{{2,35}}\.)?{_ALNUM}{{40,}}"),
    ("grafana-token", "glsa_ glc_", "[A-Za-z0-9+/_]{32,}=*"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", f"{_HEX}{{32}}"),
    ("square-token", "sq0atp- sq0csp-", f"{_KEY}{{22,}}"),
    ("sentry-token", "sntrys_ sntryu_", "[A-Za-z0-9+/=_]{50,}"),
    ("vault-token", "hvs. hvb.", f"{_KEY}{{24,}}"),
    ("api-key", "xai- pplx- r8_ lin_api_ ntn_ sbp_ rubygems_ pul- tvly- nfp_ AKCp", f"{_ALNUM}{{32,}}"),
    ("api-key", "PMAK- xkeysib- lsv2_pt_ lsv2_sk_ pscale_tkn_ pscale_pw_ sb_secret_ nvapi- figd_", f"{_KEY}{{30,}}"),
    ("api-key", "tskey-auth- tskey-api- tskey-client- NRAK- ops_eyJ", f"{_KEY}{{24,}}"),
    # A PEM file in base64, as Kubernetes holds it. The second half spells PRIVATE, in each of its three alignments.
    ("private-key", "LS0tLS1CRUdJTi", f"{_ALNUM}{{0,20}}?(?:UFJJVkFUR|BSSVZBVE|QUklWQVRF)[A-Za-z0-9+/]{{40,}}=*"),
)


def _shapes_by_prefix() -> dict[str, tuple[str, str]]:
    shapes = {}
    for kind, prefixes, rest in _SHAPES:
        for prefix in prefixes.split():
            shapes[prefix] = kind, rest
    return shapes


def _any_of(prefixes: list[str]) -> str:
    """A pattern that branches on the first character, so that the engine tries few prefixes at each place."""
    endings: dict[str, list[str]] = {}
    for prefix in sorted(prefixes, key=len, reverse=True):
        endings.setdefault(prefix[0], []).append(re.escape(prefix[1:]))
    return "|".join(f"{first}(?:{'|'.join(rests)})" for first, rests in endings.items())


_BY_PREFIX = _shapes_by_prefix()
_ANY_PREFIX = _any_of(list(_BY_PREFIX))
# A prefix starts a word, or follows an escape of JSON, a terminal or a URL.
_FIRST_PREFIX = lazy_pattern(rf"(?:(?<=\\)[nrt]|\d{{1,3}}m|(?<=%)[0-9A-F]{{2}})??({_ANY_PREFIX})")
_LATER_PREFIX = lazy_pattern(rf"[_./+-]({_ANY_PREFIX})")
# What manuals put after a prefix: a row of x, or words such as your-key-here.
_SAMPLE = lazy_pattern(r"(?:api\d\d-)?(?:[xX]{12}|(?:[a-z]{1,12}[_-]){2,8}[a-z]{2,12}(?![\w-])|(?:YOUR|your)[_-])")

# Every shape opens with a long run of these characters, and few prefixes stand in such a run.
_RUN_CHARS = (string.ascii_letters + string.digits + "_-./+").encode()
_IN_RUN = bytes(byte in _RUN_CHARS for byte in range(256))
_PLAIN_RUN = re.compile(rb"[a-z_./-]++")
_SHORTEST_RUN = b"\1" * 20


def _shaped_secrets(text: str, _lowered: str) -> Iterator[Secret]:
    for start, end in _runs(text.encode("ascii", "replace")):
        prefix = _FIRST_PREFIX.match(text, start, end) or _LATER_PREFIX.search(text, start, end)
        while prefix:
            secret = _secret_at(text, prefix)
            if secret:
                yield secret
                prefix = _LATER_PREFIX.search(text, secret.end, end)
            else:
                prefix = _LATER_PREFIX.search(text, prefix.start(1), end)


def _runs(ascii_text: bytes) -> list[tuple[int, int]]:
    runs = []
    in_run = ascii_text.translate(_IN_RUN) + b"\0"
    start = in_run.find(_SHORTEST_RUN)
    while start >= 0:
        end = in_run.find(0, start)
        # Most runs are paths and names in lower case, and no secret is without a digit or a capital.
        if not _PLAIN_RUN.fullmatch(ascii_text, start, end):
            runs.append((start, end))
        start = in_run.find(_SHORTEST_RUN, end)
    return runs


def _secret_at(text: str, prefix: re.Match[str]) -> Secret | None:
    if _SAMPLE.match(text, prefix.end()):
        return None
    kind, rest = _BY_PREFIX[prefix[1]]
    # Compiled at first use: most processes never meet most shapes.
    match = re.compile(rest).match(text, prefix.end())
    if not match:
        return None
    return Secret(prefix.start(1), match.end(), kind)


SHAPE_FINDER = Finder(list(map(str.lower, _BY_PREFIX)), _shaped_secrets)
