"""Whether the model's prose reports a cause, a decision or a dead end, by its English wording."""

import re

# Each of these is found so much faster alone that many passes beat one pattern with a choice.
_PHRASES = (
    *("root cause", "turn out", "turns out", "because", "due to", "instead", "actually", "revert", "dead end", "wrong"),
    *("decided", "recommend", "conclu", "confirm", "found", "preexisting", "pre-existing", "not possible", "fail"),
)
_AFTER_A_VERB = r"(?:(?<=did{0})|(?<=does{0})|(?<=(?:do|wo|ca|is){0})|(?<=was{0}))"
_PATTERNS = (
    re.compile(r"the (?:\w+ )?(?:issue|problem|bug|cause|reason|fix)\b"),
    re.compile("n['’]t" + _AFTER_A_VERB.format("n.t")),
    re.compile(" not" + _AFTER_A_VERB.format(" not")),
    re.compile(r"so(?<!\wso)\b"),
)


def has_finding(lowered: str) -> bool:
    if any(map(lowered.__contains__, _PHRASES)):
        return True
    return any(pattern.search(lowered) for pattern in _PATTERNS)
