"""Find the sentences in which a user lays down a rule."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from pageout.conversation.casing import lowered_in_place
from pageout.heuristics.subjects import subjects_of

# The values of `firmness`. Ledgers store them.
NO_RULE = 0
POSSIBLE_RULE = 1
FIRM_RULE = 2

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
_IMPERATIVE = re.compile(
    r"(?:^|(?<=[.!:;,] ))[ \t>*-]{0,8}(?:please )?"
    r"(?:use|keep|avoid|only|make sure|be sure|ensure|remember|leave|stick to|prefer|stop \w+ing|wait for"
    r"|(?:write|answer|reply|respond) (?:all|in|only)|no (?!problem|worries|thanks))\b",
    re.MULTILINE,
)
# In any language, a short paragraph on its own inside a long paste is likely to be the user's.
_ASIDE = re.compile(r"(?<=\n\n)[^\W\d][^\n]{8,200}+(?=\n\n)")
# So is a short line in another script.
_OTHER_SCRIPT = re.compile(r"(?<=\n)[ -~]{0,40}+[^\W\x00-\u024f]{2}[^\n]{2,160}+(?=\n[ -~]{8})")
_NOT_PROSE = re.compile(r"[^\w\s.,'’\"!?-]|[\d_]")
# A sentence runs on over a wrapped line, and one that ends in a colon takes in the list below it.
_SENTENCE_END = re.compile(
    r"[.!?。\n](?:(?<=[.!?])(?=\s|$)|(?<=。)|(?<=\n)(?:(?<![:*]\n)(?![ \t]*[a-z`(])|\n(?![ \t]*[-*\d])))"
)
_LIST = re.compile(r":\**\n+(?:[ \t]*(?:[-*]|\d+\.) .*(?:\n|$))+")
# Someone telling a story ("I never liked it") lays down no rule.
_ABOUT_ONESELF = re.compile(r"\b(?:i|i['’](?:ve|m|d|ll)|he|she|they|it['’]s|that['’]s)\s(?:\w+\s)?$")
_A_WISH = re.compile(r" ?(?:want|need|you)\b|\b(?:rather you|my approval)")

_SUBJECT_CHARS = 24
_LONGEST_SENTENCE_CHARS = 400
_PROSE_CHARS_PER_SYMBOL = 12
# A text is scanned from both ends, and a little past the middle so that no phrase is cut there.
_SCANNED_CHARS_PER_END = 1_000_000
_OVERLAP_CHARS = 30
_MOST_SPANS_PER_PATTERN = 1_000
# More sentences than this that differ only in numbers and symbols are the lines of a log.
_MOST_ALIKE = 50
_MOST_REPEATS = 2 * _MOST_ALIKE
_REPEAT_CHARS = 10
_FEW_SPANS = 8
_COMPARED_CHARS = 200_000
_STRANGE_SHARE = 0.4

_Span = tuple[int, int]


def firmness(text: str) -> int:
    """How surely a text lays down a rule: `FIRM_RULE`, `POSSIBLE_RULE` or `NO_RULE`."""
    lowered = text.lower()
    if _has_firm_wording(lowered) or _IMPERATIVE.search(lowered):
        return FIRM_RULE
    if _SOFT.search(lowered):
        return POSSIBLE_RULE
    return NO_RULE


def _has_firm_wording(lowered: str) -> bool:
    """Whether a word such as "never" or "must" is aimed at the model, and is not part of a story."""
    for match in _FIRM.finditer(lowered):
        if _A_WISH.match(lowered, match.end()) or _A_WISH.match(lowered, match.start()):
            return True
        subject = lowered[max(match.start() - _SUBJECT_CHARS, 0) : match.start()]
        if not _ABOUT_ONESELF.search(subject):
            return True
    return False


def rule_spans(text: str) -> list[_Span]:
    """Start and end of the sentences of a long text that may hold a rule, likeliest first."""
    sentences_by_wording: dict[str, dict[str, _Span]] = {}
    for start, end in _candidate_spans(text):
        sentence = text[start:end]
        wording = _NOT_PROSE.sub("", sentence)
        alike = sentences_by_wording.setdefault(wording, {})
        alike.setdefault(sentence, (start, end))

    # The lines of a log differ only in their numbers: one stands for all, after the sentences that read as prose.
    prose: list[_Span] = []
    log_lines: list[_Span] = []
    for alike in sentences_by_wording.values():
        first = next(iter(alike))
        if len(alike) > _MOST_ALIKE or not _is_prose(first):
            log_lines.append(alike[first])
        else:
            prose.extend(alike.values())
    return _strangers_first(text, prose) + log_lines


def _strangers_first(text: str, spans: list[_Span]) -> list[_Span]:
    """A pasted document can be full of rules of its own. The user's rule is about something else."""
    if len(spans) <= _FEW_SPANS:
        return spans
    mentions: Counter[str] = Counter()
    for line in text[:_COMPARED_CHARS].split("\n"):
        mentions.update(subjects_of(line))

    def belongs(span: _Span) -> bool:
        subjects = subjects_of(text[span[0] : span[1]])
        strange = sum(mentions[subject] <= 1 for subject in subjects)
        return strange <= len(subjects) * _STRANGE_SHARE

    return sorted(spans, key=belongs)


def _candidate_spans(text: str) -> Iterator[_Span]:
    """The sentence around each sign of a rule, the surest signs first."""
    lowered = lowered_in_place(text)
    for pattern in (_FIRM, _IMPERATIVE, _ASIDE, _OTHER_SCRIPT, _SOFT):
        positions = _without_repeats(text, _positions_from_the_ends(pattern, lowered))
        for position in islice(positions, _MOST_SPANS_PER_PATTERN):
            start, end = _sentence_around(text, position)
            if pattern is _OTHER_SCRIPT:
                start, end = text.rfind("\n", 0, position) + 1, position + 1
            if pattern in (_FIRM, _OTHER_SCRIPT) or _is_prose(text[start:end]):
                yield start, end


def _positions_from_the_ends(pattern: re.Pattern[str], text: str) -> list[int]:
    """The last character of each match. Those nearest an end of the text come first, since users write there."""
    length = len(text)
    middle = length // 2
    opening = (0, min(middle, _SCANNED_CHARS_PER_END))
    closing = (max(middle, length - _SCANNED_CHARS_PER_END), length)
    positions = []
    for start, end in (opening, closing):
        for match in pattern.finditer(text, start, end + _OVERLAP_CHARS):
            positions.append(match.end() - 1)
    return sorted(positions, key=lambda position: min(position, length - position))


def _without_repeats(text: str, positions: list[int]) -> Iterator[int]:
    """The positions, except those at which the same characters have already followed too often."""
    seen: Counter[str] = Counter()
    for position in positions:
        following = text[position : position + _REPEAT_CHARS]
        seen[following] += 1
        if seen[following] <= _MOST_REPEATS:
            yield position


def _is_prose(sentence: str) -> bool:
    return len(_NOT_PROSE.findall(sentence)) <= len(sentence) // _PROSE_CHARS_PER_SYMBOL


def _sentence_around(text: str, position: int) -> _Span:
    """Start and end of the sentence at `position`, with the list that it introduces."""
    earliest = max(position - _LONGEST_SENTENCE_CHARS, 0)
    latest = min(position + _LONGEST_SENTENCE_CHARS, len(text))

    start = earliest
    for previous_end in _SENTENCE_END.finditer(text, earliest, position + 1):
        if previous_end.end() <= position:
            start = previous_end.end()
    next_end = _SENTENCE_END.search(text, position, latest)
    end = next_end.end() if next_end else latest

    if end - start > _LONGEST_SENTENCE_CHARS:
        # No sentence is this long: these are the lines of a log.
        start += text[start:position].rfind("\n") + 1
        rest_of_line = text[position:end].partition("\n")[0]
        end = position + len(rest_of_line)

    following_list = _LIST.search(text, position, latest)
    if following_list and following_list.start() < end:
        end = following_list.end()
    return start, end
