"""Where a text is cut into passages: between lines, and within a very long line by its structure."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pageout.compaction.working_set.sources import SOURCE_CHARS

# A line break, and what tools put before a line of a file: its number, or a diff's sign.
_MARGIN = re.compile(r"\n(?:[ \t]*+[0-9]++[→\t:|-])?+[+-]?+")
TELLING_CHARS = 16
_PASSAGE_LINES = 12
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
    first_line = line_number = text.count("\n", 0, start)
    position = start
    telling: set[str] = set()
    for line, bare in zip(part.split("\n"), bare_lines(part), strict=False):
        lines = line_number - first_line
        is_a_break = not bare and not 0 < lines < _PASSAGE_LINES // 2
        is_left_out = is_a_break or bare in removed or len(bare) > _LONGEST_LINE
        if is_left_out or lines >= _PASSAGE_LINES or position - start > _PASSAGE_CHARS:
            if telling:
                yield Span(start, position - 1, first_line, telling)
            start, first_line, telling = position, line_number, set()
        if len(bare) > _LONGEST_LINE:
            yield from _parts_of_line(text, position, position + len(line), line_number)
        position += len(line) + 1
        line_number += 1
        if is_left_out:
            start, first_line = position, line_number
        elif len(bare) >= TELLING_CHARS:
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
