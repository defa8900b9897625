"""A checkpoint's lines as Markdown, and the quoting that keeps text from passing for its structure."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.excerpts import REREAD, has_placeholder
from pageout.conversation.refs import CHECKPOINT_OPENING

_TAG = CHECKPOINT_OPENING.removeprefix("<")
_CLOSING_TAGS = re.compile(f"</{_TAG}(-*)")
_FENCE = "```"
_FENCES = re.compile("```+")


class Line(NamedTuple):
    """One item of a checkpoint. Its text may run over several lines of Markdown."""

    section: Section
    position: float
    """Its place within the section."""
    text: str
    size: int
    entry: int
    """The number of the entry that it quotes, or 0."""


def render(opening: str, lines: Iterable[Line]) -> list[str]:
    """The text in parts. Most are an item and its line break, as it was measured."""
    texts: dict[Section, list[str]] = {}
    for line in sorted(lines, key=lambda line: line.position):
        texts.setdefault(line.section, []).append(f"{line.text}\n")
    parts = [f"{opening}\n"]
    for section in Section:
        if section in texts:
            parts += [f"\n{heading_of(section)}\n", *texts[section]]
    body = "".join(parts)
    if has_placeholder(body):
        parts.append(f"\n{REREAD}\n")
    tag = _unused_tag(body)
    return [f"<{tag}>\n", *parts, f"</{tag}>"]


def heading_of(section: Section) -> str:
    return f"## {section.heading}"


def _unused_tag(body: str) -> str:
    """Verbatim text may hold the closing tag, so the tag gets a suffix that no text holds."""
    suffixes: list[str] = _CLOSING_TAGS.findall(body)
    if not suffixes:
        return _TAG
    return _TAG + max(suffixes, key=len) + "-"


def fenced(text: str) -> str:
    """Several lines, in a fence that nothing inside can close."""
    fence = _FENCE
    if inner_fences := _FENCES.findall(text):
        fence = max(inner_fences, key=len) + "`"
    return f"{fence}\n{text}\n{fence}"


def quoted(text: str) -> str:
    """Text as it follows a label: on the label's line if it is one line, else in a fence below."""
    if len(text.splitlines()) <= 1:
        return f" {text}"
    return f"\n{fenced(text)}"
