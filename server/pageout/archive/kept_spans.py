"""Which parts of an archived text an excerpt kept. Offsets are stored, since an excerpt may hold half of a secret."""

import re
from collections.abc import Iterator, Sequence

from pageout.archive.draft import Draft
from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING
from pageout.redaction.placeholders import redact

Spans = list[list[int]]
"""The start and end of each part."""

# The lines that stand before and between the parts.
_LABEL = re.compile(
    rf"^(?:{re.escape(RECEIPT_OPENING)}.*|\[(?:lines|characters) \d+-\d+\]|\[… cut at offset .*)$\n?", re.MULTILINE
)


def spans_kept(draft: Draft, shortened: Sequence[Entry]) -> list[Spans]:
    """For each entry. A receipt has none."""
    excerpts = [entry.number for entry in shortened if _parts(entry.text)]
    originals = draft.entries(excerpts)
    found = []
    for entry in shortened:
        spans: Spans = []
        if entry.number in originals:
            spans = list(_spans(entry.text, originals[entry.number].text))
        found.append(spans)
    return found


def text_of_spans(original: str, spans: Spans) -> str:
    """The parts, each under the numbers of its lines."""
    parts = []
    for start, end in spans:
        first = original.count("\n", 0, start) + 1
        last = first + original.count("\n", start, end)
        label = f"lines {first}-{last}"
        if first == last:
            label = f"line {first}"
        parts.append(f"[{label}]\n{original[start:end]}")
    return "\n".join(parts)


def _parts(excerpt: str) -> list[str]:
    return [part.strip("\n") for part in _LABEL.split(excerpt) if part.strip()]


def _spans(excerpt: str, original: str) -> Iterator[list[int]]:
    position = 0
    for part in map(redact, _parts(excerpt)):
        pieces = [part]
        if original.find(part, position) < 0:
            # A secret was cut in two, or the host's log words a line otherwise than its request.
            pieces = list(filter(str.strip, part.split("\n")))
        spans: Spans = []
        for piece in pieces:
            start = original.find(piece, position)
            if start < 0:
                continue
            continues_the_last = spans and not original[position:start].strip()
            position = start + len(piece)
            if continues_the_last:
                start, _ = spans.pop()
            spans.append([start, position])
        yield from spans
