"""Find the sentences in which a user lays down a rule."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pageout.conversation.casing import lowered_in_place

_FIRM = re.compile(
    r"\b(?:never|always|must|mustn['’]t|shall|do not|don['’]?t\b|should(?: not|n['’]t)|may not|you can(?:not|['’]t)"
    r"|rules?\b|from now on|going forward|under no circumstances|at all times|every time|each time|whenever you"
    r"|not (?:allowed|permitted|to be)|forbidden|prohibited|off.limits|read.only|hands off|stay away|refrain"
    r"|constraints?\b|important:|(?:is|it['’]s) (?:essential|critical|crucial|vital|important)"
    r"|ha(?:s|ve) to (?:be|stay)|my (?:approval|permission|go.ahead|ok)|(?:ask|check with|confirm with) me|rather you"
    r"|nie(?:mals)?\b|nicht\b|immer\b|jamais|toujours|ne \w+ pas|nunca|siempre|sempre"
    r"|никогда|всегда|нельзя|не \w+[йи](?:те)?\b)"
    r"|不要|不得|不能|必须|禁止|务必|别|絶対|必ず|しないで|절대|반드시"
)
_SOFT = re.compile(
    r"\b(?:should|only|avoid|make sure|ensure|keep|remember|prefer|instead|without|leave|stick to|stop|no more"
    r"|before you|required?|needs? (?:a|to)|cannot|can['’]t|use)\b"
)
_ORDER = re.compile(
    r"(?:^|(?<=[.!:;,] ))[ \t>*-]{0,8}(?:please )?"
    r"(?:use|keep|avoid|only|make sure|be sure|ensure|remember|leave|stick to|prefer|stop \w+ing|wait for"
    r"|(?:write|answer|reply|respond) (?:all|in|only)|no (?!problem|worries|thanks))\b",
    re.MULTILINE,
)
# In any language, a short paragraph on its own inside a long paste is likely to be the user's.
_ASIDE = re.compile(r"(?<=\n\n)[^\W\d][^\n]{8,200}+(?=\n\n)")
_NOT_PROSE = re.compile(r"[^\w\s.,'’\"!?-]|[\d_]")
# A sentence runs on over a wrapped line, and one that ends in a colon takes in the list below it.
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|。|(?<![:*])\n(?![ \t]*[a-z`(])|\n\n(?![ \t]*[-*\d])")
_LIST = re.compile(r":\**\n+(?:[ \t]*(?:[-*]|\d+\.) .*(?:\n|$))+")
# Someone telling a story ("I never liked it") lays down no rule.
_ABOUT_ONESELF = re.compile(r"\b(?:i|i['’](?:ve|m|d|ll)|he|she|they|it['’]s|that['’]s)\s(?:\w+\s)?$")
_A_WISH = re.compile(r" ?(?:want|need|you)\b|\b(?:rather you|my approval)")
_LONGEST = 400
_SCANNED = 1_000_000
_MOST_SPANS, _MOST_ALIKE = 1_000, 50


def firmness(text: str) -> int:
    """2 for a rule, 1 for what may be one, 0 for anything else."""
    lowered = text.lower()
    for match in _FIRM.finditer(lowered):
        is_wish = _A_WISH.match(lowered, match.end()) or _A_WISH.match(lowered, match.start())
        if is_wish or not _ABOUT_ONESELF.search(lowered[max(match.start() - 24, 0) : match.start()]):
            return 2
    return 2 if _ORDER.search(lowered) else 1 if _SOFT.search(lowered) else 0


def rule_spans(text: str) -> list[tuple[int, int]]:
    """The sentences of a long text that may hold a rule, likeliest first."""
    lowered = lowered_in_place(text)
    middle = len(text) // 2
    halves = (0, min(middle, _SCANNED)), (max(middle, len(text) - _SCANNED), len(text))
    alike: dict[str, dict[str, tuple[int, int]]] = {}
    for pattern in (_FIRM, _ORDER, _ASIDE, _SOFT):
        places = [match.end() - 1 for first, last in halves for match in pattern.finditer(lowered, first, last + 30)]
        places.sort(key=lambda place: min(place, len(text) - place))
        for place in islice(_not_overly_repeated(text, places), _MOST_SPANS):
            start, end = _sentence_around(text, place)
            if pattern is _FIRM or _is_prose(text[start:end]):
                alike.setdefault(_NOT_PROSE.sub("", text[start:end]), {}).setdefault(text[start:end], (start, end))
    # The lines of a log differ only in their numbers: one stands for all, after the sentences that read as prose.
    is_log = {shape: len(same) > _MOST_ALIKE or not _is_prose(next(iter(same))) for shape, same in alike.items()}
    shapes = sorted(alike, key=is_log.__getitem__)
    return [span for shape in shapes for span in list(alike[shape].values())[: 1 if is_log[shape] else None]]


def _not_overly_repeated(text: str, places: list[int]) -> Iterator[int]:
    seen: Counter[str] = Counter()
    for place in places:
        seen[following := text[place : place + 10]] += 1
        if seen[following] <= 2 * _MOST_ALIKE:
            yield place


def _is_prose(sentence: str) -> bool:
    return len(_NOT_PROSE.findall(sentence)) <= len(sentence) // 12


def _sentence_around(text: str, position: int) -> tuple[int, int]:
    low, high = max(position - _LONGEST, 0), min(position + _LONGEST, len(text))
    start = max(
        (end.end() for end in _SENTENCE_END.finditer(text, low, position + 1) if end.end() <= position), default=low
    )
    end = found.end() if (found := _SENTENCE_END.search(text, position, high)) else high
    if end - start > _LONGEST:
        # No sentence is this long: these are the lines of a log.
        start += text[start:position].rfind("\n") + 1
        end = position + len(text[position:end].partition("\n")[0])
    listed = _LIST.search(text, position, high)
    return start, listed.end() if listed and listed.start() < end else end
