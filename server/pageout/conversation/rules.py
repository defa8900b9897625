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
_SENTENCE = re.compile(r"[^\n.!?。]*(?:[.!?](?!\s)[^\n.!?。]*)*[.!?。]?")
# Someone telling a story ("I never liked it") lays down no rule.
_ABOUT_ONESELF = re.compile(r"\b(?:i|i['’](?:ve|m|d|ll)|he|she|they|it['’]s|that['’]s)\s(?:\w+\s)?$")
_LONGEST = 400
_SCANNED = 2_000_000


def firmness(text: str) -> int:
    """2 for a rule, 1 for what may be one, 0 for anything else."""
    lowered = text.lower()
    for match in _FIRM.finditer(lowered):
        if not _ABOUT_ONESELF.search(lowered[max(match.start() - 24, 0) : match.start()]):
            return 2
    return 1 if _SOFT.search(lowered) else 0


def rule_spans(text: str) -> list[tuple[int, int]]:
    """The sentences of a long text that hold a firm rule, those nearest to either end first."""
    spans: dict[tuple[int, int], None] = {}
    # Lower-casing keeps offsets once the one character that grows is out of the way.
    lowered = text.replace("İ", "i").lower()
    skipped = max(len(text) - _SCANNED, 0)
    for first, last in ((0, (len(text) - skipped) // 2), ((len(text) + skipped) // 2, len(text))):
        position = first
        while match := _FIRM.search(lowered, position, last + 30):
            start, position = _sentence_around(text, match.start())
            spans[start, position] = None
            position = max(position, match.end())
    return sorted(spans, key=lambda span: min(span[0], len(text) - span[1]))


def _sentence_around(text: str, position: int) -> tuple[int, int]:
    low = max(position - _LONGEST, 0)
    start = max(
        low,
        *(
            text.rfind(stop, low, position) + len(stop)
            for stop in ("\n", ". ", "! ", "? ", "。")
            if text.rfind(stop, low, position) >= 0
        ),
        0,
    )
    rest = _SENTENCE.match(text, position, position + _LONGEST)
    return start, rest.end() if rest else position
