"""Whether the model's prose reports a cause, a decision or a dead end, by its English wording."""

import re

from ahocorasick_rs import BytesAhoCorasick

_PHRASES = (
    *("root cause", "turn out", "turns out", "because", "due to", "instead", "actually", "revert", "dead end", "wrong"),
    *("decided", "recommend", "conclu", "confirm", "found", "preexisting", "pre-existing", "not possible", "fail"),
)
_phrases_in = BytesAhoCorasick(map(str.encode, _PHRASES)).find_matches_as_indexes
_AFTER_A_VERB = r"(?:(?<=did{0})|(?<=does{0})|(?<=(?:do|wo|ca|is){0})|(?<=was{0}))"
# Each of these is found so much faster alone that several passes beat one pattern with a choice.
_PATTERNS = (
    re.compile(r"the (?:\w+ )?(?:issue|problem|bug|cause|reason|fix)\b"),
    re.compile("n['’]t" + _AFTER_A_VERB.format("n.t")),
    re.compile(" not" + _AFTER_A_VERB.format(" not")),
    re.compile(r"so(?<!\wso)\b"),
)


def has_finding(lowered: str) -> bool:
    if _phrases_in(lowered.encode(errors="replace")):
        return True
    return any(pattern.search(lowered) for pattern in _PATTERNS)
