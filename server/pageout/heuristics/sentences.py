"""Cut prose into the units by which it can be shortened: sentences, lines and blocks of code. In any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_OR_BLOCK = re.compile(r"^[ \t]*```[^\n]*\n.{0,1500}?\n[ \t]*```[ \t]*$|^[^\n]*\S", re.MULTILINE | re.DOTALL)
# The number of a list's item, an initial and "e.g." end no sentence.
_SENTENCE_END = re.compile(r"[.!?。！？؟।](?:(?<=[^\s.]{2}[.!?])[*\"')]{0,2} +(?![a-z])|(?<![.!?])\s*)(?=\S)")
_ITEM = re.compile(r"[ \t]*(?:[-*•|]|\**(?:\d{1,2}|[A-Za-z])[.):] )")
_HEADING = re.compile(r"[ \t]*(?:#{1,6} |\*\*[^*]+\*\*:?$)")
_RULER = re.compile(r"[ \t]*[-|=][-|:= ]{2,}")
_SHORTEST_CHARS = 12
_LONGEST_CHARS = 500


class Sentence(NamedTuple):
    start: int
    end: int
    lead: int | None
    """The index of the sentence that this one cannot be read without: a heading, or the line that opens its list."""
    is_code: bool
    is_item: bool
    """It opens an item of a list or a row of a table."""
    is_heading: bool


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    heading = opener = None
    for line in _LINE_OR_BLOCK.finditer(text):
        if sentences and _RULER.fullmatch(line[0]):
            sentences[-1] = sentences[-1]._replace(end=line.end())
            continue
        is_code = "\n" in line[0]
        is_heading = _HEADING.match(line[0]) is not None
        is_item = _ITEM.match(line[0]) is not None and not is_heading
        first = len(sentences)
        lead = heading
        if is_heading:
            lead, heading, opener = None, first, None
        elif opener is not None and (is_item or is_code or text.endswith(":", 0, sentences[-1].end)):
            lead = opener
        if is_code:
            sentences.append(Sentence(*line.span(), lead, True, False, False))
            continue
        for start, end in _spans(text, *line.span()):
            opens_line = len(sentences) == first
            sentences.append(Sentence(start, end, lead, False, is_item and opens_line, is_heading))
            if is_item:
                lead = first
        if not is_item or (opener is None and line[0].startswith("|")):
            opener = _list_opener(line[0], len(sentences) - 1)
    return sentences


def _list_opener(line: str, index: int) -> int | None:
    if line.rstrip("* ").endswith((":", "：", "?", "？", "|")):
        return index
    return None


def _spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for found in _SENTENCE_END.finditer(text, start, end):
        if found.start() - start >= _SHORTEST_CHARS or not found[0].isascii():
            yield from _short_spans(text, start, found.start() + len(found[0].rstrip()))
            start = found.end()
    yield from _short_spans(text, start, end)


def _short_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """What runs on this long is data, and is cut between words."""
    while end - start > _LONGEST_CHARS:
        cut = text.rfind(" ", start + _LONGEST_CHARS // 2, start + _LONGEST_CHARS)
        if cut < 0:
            cut = start + _LONGEST_CHARS
        yield start, cut
        start = cut
    yield start, end
