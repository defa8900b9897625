"""The bodies of private keys in PEM form. Output that was cut may have lost either edge, or the middle."""

from collections.abc import Iterator
from itertools import pairwise

from pageout.redaction.finder import Finder
from pageout.redaction.lazy_pattern import lazy_pattern
from pageout.redaction.secret import Secret
from pageout.redaction.wording import reads_as_words

_KIND = "private-key"
_EDGE = lazy_pattern(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# The letter of an escaped line break is no part of the line after it.
_LINE = lazy_pattern(r"(?:(?<!\\)|(?![nr]))(?:[A-Za-z0-9+]|\\?/){40,}+={0,2}")
_HASH_OR_RULER = lazy_pattern(r"[+/]?(?:[0-9a-f]+|[0-9A-F]+|[+/]+)")
_BLANK = r"(?:\s|\\{1,4}[nr])"
_ONLY_BLANKS = lazy_pattern(f"{_BLANK}*+")
# A line break, with the quotes of source code, a line number or the mark of a diff around it.
_BREAK = rf"""[\\"',+]{{0,4}}?{_BLANK}{{1,40}}+(?:\d{{1,6}}[→\t:|]|[-+>#](?= ))?[ \t]{{0,40}}+\\?["']?"""
_SHORT_LINE = lazy_pattern(rf"{_BREAK}(=?[A-Za-z0-9+/]{{2,39}}+={{0,2}})(?![\w(.:-])")
_NEXT_IS_END = lazy_pattern(rf"{_BREAK}[-+]?-----END|{_BLANK}+=")
_ENDS_A_LINE = lazy_pattern(r"""(?<=[\s:"'])[A-Za-z0-9+/]{2,39}+={0,2}(?=\\+n|["']?,?\r?\n)""")
_LEAST_CUT_LINE_CHARS = 8
# Enough for the headers of an encrypted key, or for what a log or grep puts before each line.
_LONGEST_GAP_CHARS = 160

Span = tuple[int, int]


def _private_keys(text: str, _lowered: str) -> Iterator[Secret]:
    edges = [None, *_EDGE.finditer(text), None]
    for before, after in pairwise(edges):
        start, end = 0, len(text)
        if before:
            start = before.end()
        if after:
            end = after.start()
        has_begin = before is not None and before[1] == "BEGIN"
        has_end = after is not None and after[1] == "END"
        if has_begin or has_end:
            for span in _body(text, start, end, has_begin, has_end):
                yield Secret(*span, _KIND)


def _body(text: str, start: int, end: int, has_begin: bool, has_end: bool) -> list[Span]:
    """The lines of key material that hang together with an edge. Whatever else lies between the edges stays."""
    spans: list[Span] = []
    for group in _groups_of_lines(text, start, end):
        follows_begin = has_begin and group[0][0] - start <= _LONGEST_GAP_CHARS
        precedes_end = has_end and end - group[-1][1] <= _LONGEST_GAP_CHARS
        if follows_begin or precedes_end:
            short_lines = _short_lines(text, group[-1][1], end)
            if precedes_end and not short_lines:
                short_lines = _framed_last_line(text, group[-1][1], end)
            spans += group + short_lines
    if has_begin and not spans:
        spans = _short_lines(text, start, end)
    if not spans:
        return []
    spans = _join_across_blanks(text, spans)
    if has_begin and _ONLY_BLANKS.fullmatch(text, start, spans[0][0]):
        spans[0] = start, spans[0][1]
    if has_end and _ONLY_BLANKS.fullmatch(text, spans[-1][1], end):
        spans[-1] = spans[-1][0], end
    return spans


def _groups_of_lines(text: str, start: int, end: int) -> list[list[Span]]:
    groups: list[list[Span]] = []
    for line in _LINE.finditer(text, start, end):
        if _HASH_OR_RULER.fullmatch(line[0]) or reads_as_words(line[0]):
            continue
        if not groups or line.start() - groups[-1][-1][1] > _LONGEST_GAP_CHARS:
            groups.append([])
        groups[-1].append(line.span())
    return groups


def _short_lines(text: str, start: int, end: int) -> list[Span]:
    """A key's last line and its checksum, or what a cut has left of a line."""
    spans = []
    line = _SHORT_LINE.match(text, start, end)
    while line:
        is_cut_line = len(line[1]) >= _LEAST_CUT_LINE_CHARS and not reads_as_words(line[1])
        is_last_line = not line[1].isalpha() or line[1] != line[1].lower()
        follows_a_line = not text.endswith("-", 0, start)
        if not is_cut_line and not (follows_a_line and is_last_line and _NEXT_IS_END.match(text, line.end())):
            break
        spans.append(line.span(1))
        line = _SHORT_LINE.match(text, line.end(), end)
    return spans


def _framed_last_line(text: str, start: int, end: int) -> list[Span]:
    """The last line, where each line has something else around it, such as a file's name."""
    lines = _ENDS_A_LINE.finditer(text, start, end)
    return [line.span() for line in lines if not reads_as_words(line[0])]


def _join_across_blanks(text: str, spans: list[Span]) -> list[Span]:
    joined = [spans[0]]
    for start, end in spans[1:]:
        if _ONLY_BLANKS.fullmatch(text, joined[-1][1], start):
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined


PRIVATE_KEY_FINDER = Finder(["private key"], _private_keys)
