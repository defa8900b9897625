"""Receipts and excerpts: what stands in the context for text that is in the archive."""

from collections.abc import Callable, Iterable
from itertools import islice

from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING
from pageout.heuristics.actions import action_of
from pageout.heuristics.outcomes import failure_spans, outcome_of
from pageout.heuristics.rules import rule_spans
from pageout.redaction.placeholders import PLACEHOLDER

Span = tuple[int, int]
Measure = Callable[[str], int]

REREAD = "Secrets in it are redacted: re-read the source before editing."
_TARGET_CHARS = 48
_SNAP = 120
_NOT_WORTH_A_MARKER = 40


def one_line(text: str, chars: int) -> str:
    """For quoting text that must not pass for a heading, a user's turn or a closing tag."""
    line = " ".join(text[: 4 * chars].split()).replace("</", "<\\/")
    return line if len(line) <= chars and len(text) <= 4 * chars else line[: chars - 1] + "…"


def receipt_opening(number: int) -> str:
    return f"{RECEIPT_OPENING}{number} "


def receipt(call: Entry, result: Entry, remark: str = "") -> str:
    action = action_of(call)
    target = action.target
    if len(target) > _TARGET_CHARS and action.paths == (target,):
        target = "…" + target[1 - _TARGET_CHARS :]
    lines = result.text.count("\n") + 1
    size = f"{lines} lines" if lines > 3 else f"{len(result.text)} chars"
    facts = [f"{call.tool} {one_line(target, _TARGET_CHARS)}".strip(), outcome_of(action, result), size, remark]
    return receipt_opening(result.number) + "; ".join(filter(None, facts)) + "]"


def has_placeholder(text: str) -> bool:
    return "[redacted " in text and PLACEHOLDER.search(text) is not None


def excerpt(entry: Entry, text: str, room: int, measure: Measure, heading: str = "") -> str:
    """The start and the end of `text`, and between them its rules (in prose) or its failures (in output)."""
    important = failure_spans(text) if entry.kind == "result" else rule_spans(text)
    chars = min(len(text), 4 * room)
    while True:
        shown = heading + shortened(text, chars, important, entry.number)
        size = measure(shown)
        if size <= room or not chars:
            return shown
        chars = min(chars - 8, int(chars * room / size * 0.98)) if chars > 8 else 0


def shortened(text: str, chars: int, important: Iterable[Span], number: int, edges: int | None = None) -> str:
    """About `chars` characters, of which the start and the end get at least `edges`."""
    spans, spare = [], chars - (chars * 2 // 5 if edges is None else edges)
    for start, end in islice(important, 200):
        if end - start <= spare:
            spans.append((start, end))
            spare -= end - start + 30
    edge = (chars - sum(end - start for start, end in spans)) // 2
    spans += [(0, _snapped(text, edge, -1)), (_snapped(text, len(text) - edge, 1), len(text))]
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start - position > _NOT_WORTH_A_MARKER:
            pieces.append(f"\n[… cut at offset {position} of po:{number} …]\n")
            position = start
        pieces.append(text[position : max(end, position)])
        position = max(position, end)
    return "".join(pieces).strip("\n")


def _snapped(text: str, position: int, direction: int) -> int:
    """The nearest line or word boundary on the side that shows less."""
    for boundary in "\n ":
        if direction < 0:
            found = text.rfind(boundary, max(position - _SNAP, position // 2), position)
        else:
            found = text.find(boundary, position, min(position + _SNAP, (position + len(text)) // 2))
        if found >= 0:
            return found + (direction > 0)
    return position
