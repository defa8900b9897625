"""Find the sentences in which a user lays down a rule."""

import re

_FIRM = re.compile(
    r"\b(?:never|always|must|mustn't|do not"
    r"|don['’]?t (?!know|think|see|understand|have|get|really|remember|worry|mind)"
    r"|rules?\b|from now on|going forward|under no circumstances|not allowed|forbidden"
    r"|off.limits|constraints?\b|important:"
    r"|nie(?:mals)?\b|immer\b|jamais|toujours|nunca|siempre|sempre|никогда|всегда|нельзя)"
    r"|不要|不得|不能|必须|禁止|务必|絶対|必ず|しないで|절대|반드시"
)
_SOFT = re.compile(
    r"\b(?:should|shouldn't|only|avoid|make sure|ensure|keep|remember|prefer|instead|without|leave|stick to|stop"
    r"|no more|before you|ask (?:me )?(?:first|before)|required?|cannot|can't|use)\b"
)
_ORDER = re.compile(
    r"(?:^|(?<=[.!:;] ))[ \t>*-]{0,8}(?:please )?"
    r"(?:use|keep|avoid|only|make sure|ensure|remember|leave|stick to|prefer|no (?!problem|worries|thanks))\b",
    re.MULTILINE,
)
# A sentence runs on over a wrapped line, and one that ends in a colon takes in the list below it.
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|。|(?<![:*])\n(?![ \t]*[a-z`(])|\n\n(?![ \t]*[-*\d])")
_LIST = re.compile(r":\**\n+(?:[ \t]*(?:[-*]|\d+\.) .*(?:\n|$))+")
# Someone telling a story ("I never liked it") lays down no rule.
_ABOUT_ONESELF = re.compile(r"\b(?:i|i['’](?:ve|m|d|ll)|he|she|they|it['’]s|that['’]s)\s(?:\w+\s)?$")
_LONGEST = 400
_SCANNED = 1_000_000
_MOST_SPANS = 400


def firmness(text: str) -> int:
    """2 for a rule, 1 for what may be one, 0 for anything else."""
    lowered = text.lower()
    for match in _FIRM.finditer(lowered):
        if not _ABOUT_ONESELF.search(lowered[max(match.start() - 24, 0) : match.start()]):
            return 2
    return 2 if _ORDER.search(lowered) else 1 if _SOFT.search(lowered) else 0


def rule_spans(text: str) -> list[tuple[int, int]]:
    """The sentences of a long text that hold a rule: firm ones first, and of those the ones nearest to either end."""
    # Lower-casing keeps offsets once the one character that grows is out of the way.
    lowered = text.replace("İ", "i").lower()
    middle = len(text) // 2
    halves = (0, min(middle, _SCANNED)), (max(middle, len(text) - _SCANNED), len(text))
    spans: dict[str, tuple[int, int]] = {}
    for pattern in (_FIRM, _ORDER):
        places = [match.end() - 1 for first, last in halves for match in pattern.finditer(lowered, first, last + 30)]
        for place in sorted(places, key=lambda place: min(place, len(text) - place))[:_MOST_SPANS]:
            start, end = _sentence_around(text, place)
            spans.setdefault(text[start:end], (start, end))
    return list(spans.values())


def _sentence_around(text: str, position: int) -> tuple[int, int]:
    low, high = max(position - _LONGEST, 0), min(position + _LONGEST, len(text))
    start = max(
        (end.end() for end in _SENTENCE_END.finditer(text, low, position + 1) if end.end() <= position), default=low
    )
    end = found.end() if (found := _SENTENCE_END.search(text, position, high)) else high
    listed = _LIST.search(text, position, high)
    return start, listed.end() if listed and listed.start() < end else end
