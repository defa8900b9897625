"""Where a text is cut into passages: between lines, and within a very long line by its structure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pageout.compaction.working_set.sources import SOURCE_CHARS

# A line break, and what tools put before a line of a file: its number, or a diff's sign.
_MARGIN = re.compile(r"\n(?:[ \t]*+[0-9]++[→\t:|-])?+[+-]?+")
TELLING_CHARS = 16
_PASSAGE_LINES = 12
_LINES_BEFORE_A_BREAK = 6
_PASSAGE_CHARS = 700
_LONGEST_LINE = 1_500
_LEAST_PART_CHARS = 200
# From the best place to cut to the worst: between JSON's records, between its fields, between sentences or words.
_CUTS = tuple(map(re.compile, (r"[}\]], ?(?=[{\[\"])", r'["\del], ?(?=")', r"[.;。] |\\n", r"[ ,>]")))


class Span(NamedTuple):
    start: int
    end: int
    line: int
    telling: set[str]
    """Its lines that are long enough to be worth having."""


def bare_lines(text: str) -> list[str]:
    """The same line of a file reads the same here, whichever tool showed it."""
    return list(map(str.strip, _MARGIN.split("\n" + text)[1:]))


def telling_lines(text: str) -> set[str]:
    return {line for line in bare_lines(text) if len(line) >= TELLING_CHARS}


def spans_of(text: str, removed: set[str]) -> Iterator[Span]:
    """Runs of lines that end at a blank line where possible, and never hold a line that was since replaced."""
    if len(text) <= SOURCE_CHARS:
        yield from _spans(text, 0, len(text), removed)
        return
    edge = SOURCE_CHARS // 2
    yield from _spans(text, 0, _line_start_near(text, edge), removed)
    yield from _spans(text, _line_start_near(text, len(text) - edge), len(text), removed)


def _line_start_near(text: str, position: int) -> int:
    return text.rfind("\n", position - _LONGEST_LINE, position) + 1 or position


def _spans(text: str, start: int, end: int, removed: set[str]) -> Iterator[Span]:
    part = text[start:end]
    first_line = text.count("\n", 0, start)
    position = start
    lines = 0
    telling: set[str] = set()
    for line_chars, bare in zip(map(len, part.split("\n")), bare_lines(part), strict=False):
        chars = len(bare)
        is_telling = chars >= TELLING_CHARS
        if is_telling:
            is_left_out = chars > _LONGEST_LINE or bare in removed
        else:
            is_left_out = not chars and not 0 < lines < _LINES_BEFORE_A_BREAK
        if is_left_out or lines >= _PASSAGE_LINES or position - start > _PASSAGE_CHARS:
            if telling:
                yield Span(start, position - 1, first_line, telling)
                telling = set()
            start = position
            first_line += lines
            lines = 0
        position += line_chars + 1
        if is_left_out:
            if chars > _LONGEST_LINE:
                yield from _parts_of_line(text, start, position - 1, first_line)
            start = position
            first_line += 1
            continue
        lines += 1
        if is_telling:
            telling.add(bare)
    if telling:
        yield Span(start, end, first_line, telling)


def _parts_of_line(text: str, start: int, end: int, line: int) -> Iterator[Span]:
    while start < end:
        cut = _best_cut(text, start, end)
        yield Span(start, cut, line, {text[start:cut]})
        start = cut


def _best_cut(text: str, start: int, end: int) -> int:
    if end - start <= _PASSAGE_CHARS:
        return end
    for pattern in _CUTS:
        found = pattern.search(text, start + _LEAST_PART_CHARS, start + _PASSAGE_CHARS)
        if found:
            return found.end()
    return start + _PASSAGE_CHARS
