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
_FEW_LINES = 3
# White space collapses, so more text is read than is shown.
_READ_PER_SHOWN = 4
_CHARS_PER_TOKEN = 4
_SHRINK_MARGIN = 0.98
_LEAST_SHRINK_CHARS = 8
_EDGES_SHARE = 0.4
_MOST_IMPORTANT_SPANS = 200
_MARKER_CHARS = 30
_NOT_WORTH_A_MARKER = 40
_BOUNDARY_REACH = 120


def one_line(text: str, chars: int) -> str:
    """Text on one line, so that it cannot pass for a heading, a user's turn or a closing tag."""
    read = _READ_PER_SHOWN * chars
    line = " ".join(text[:read].split()).replace("</", "<\\/")
    if len(line) <= chars and len(text) <= read:
        return line
    return line[: chars - 1] + "…"


def receipt_opening(number: int) -> str:
    return f"{RECEIPT_OPENING}{number} "


def receipt(call: Entry, result: Entry, remark: str = "") -> str:
    """The line that says what a result was: its call, its outcome and its size."""
    action = action_of(call)
    target = action.target
    if len(target) > _TARGET_CHARS and action.paths == (target,):
        target = "…" + target[1 - _TARGET_CHARS :]
    what = f"{call.tool} {one_line(target, _TARGET_CHARS)}".strip()
    facts = [what, outcome_of(call.tool, action.effect, result), _size_of(result.text), remark]
    return receipt_opening(result.number) + "; ".join(filter(None, facts)) + "]"


def output_receipt(output: Entry) -> str:
    """The same for tool output that came as text, with no call."""
    return f"{receipt_opening(output.number)}tool output; {_size_of(output.text)}]"


def _size_of(text: str) -> str:
    lines = text.count("\n") + 1
    if lines > _FEW_LINES:
        return f"{lines} lines"
    return f"{len(text)} chars"


def has_placeholder(text: str) -> bool:
    return "[redacted " in text and PLACEHOLDER.search(text) is not None


def excerpt(entry: Entry, text: str, room: int, measure: Measure, heading: str = "") -> str:
    """The start and the end of `text`, and between them its rules (in prose) or its failures (in output)."""
    important = failure_spans(text) if entry.kind in ("result", "output") else rule_spans(text)
    chars = min(len(text), _CHARS_PER_TOKEN * room)
    while True:
        shown = heading + shortened(text, chars, important, entry.number)
        size = measure(shown)
        if size <= room or chars <= 0:
            return shown
        chars = max(min(chars - _LEAST_SHRINK_CHARS, int(chars * room / size * _SHRINK_MARGIN)), 0)


def shortened(text: str, chars: int, important: Iterable[Span], number: int, edges: int | None = None) -> str:
    """About `chars` characters, of which the start and the end get at least `edges`."""
    if edges is None:
        edges = int(chars * _EDGES_SHARE)
    spans = []
    spare = chars - edges
    for start, end in islice(important, _MOST_IMPORTANT_SPANS):
        if end - start <= spare:
            spans.append((start, end))
            spare -= end - start + _MARKER_CHARS
    edge = (chars - sum(end - start for start, end in spans)) // 2
    spans.append((0, _boundary_before(text, edge)))
    spans.append((_boundary_after(text, len(text) - edge), len(text)))
    return _joined(text, sorted(spans), number)


def _joined(text: str, spans: list[Span], number: int) -> str:
    pieces = []
    position = 0
    for start, end in spans:
        if start - position > _NOT_WORTH_A_MARKER:
            pieces.append(f"\n[… cut at offset {position} of po:{number} …]\n")
            position = start
        pieces.append(text[position : max(end, position)])
        position = max(position, end)
    return "".join(pieces).strip("\n")


def _boundary_before(text: str, position: int) -> int:
    """The nearest end of a line, or else of a word."""
    for boundary in "\n ":
        found = text.rfind(boundary, max(position - _BOUNDARY_REACH, position // 2), position)
        if found >= 0:
            return found
    return position


def _boundary_after(text: str, position: int) -> int:
    """The nearest start of a line, or else of a word."""
    for boundary in "\n ":
        found = text.find(boundary, position, min(position + _BOUNDARY_REACH, (position + len(text)) // 2))
        if found >= 0:
            return found + 1
    return position
