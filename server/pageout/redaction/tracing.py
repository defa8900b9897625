"""Tell whether a stored text was made from a given one, by whatever patterns held at the time."""

from pageout.redaction.replacing import placeholder_for, redact
from pageout.redaction.scanning import PLACEHOLDER
from pageout.redaction.secret import GUESSABLE_KINDS, Secret

_LONGEST_LABEL_CHARS = 120
_MOST_ENDS_TRIED = 64


def is_redaction_of(stored: str, text: str, checks_tags: bool = True) -> bool:
    """Whether `stored` is `text` with placeholders for some of its parts."""
    opening, *pieces = PLACEHOLDER.split(stored)
    if not text.startswith(opening):
        return False
    position = len(opening)
    placeholders = PLACEHOLDER.findall(stored)
    for index, (placeholder, piece) in enumerate(zip(placeholders, pieces, strict=True), start=1):
        ends = _possible_ends(text, position, piece, is_last=index == len(pieces))
        end = next((end for end in ends if not checks_tags or _stands_for(placeholder, text, position, end)), None)
        if end is None:
            return False
        position = end + len(piece)
    return position == len(text)


def _possible_ends(text: str, start: int, following: str, is_last: bool) -> list[int]:
    if is_last:
        end = len(text) - len(following)
        return [end] if end > start and text.endswith(following) else []
    ends: list[int] = []
    end = text.find(following, start + 1)
    while end >= 0 and len(ends) < _MOST_ENDS_TRIED:
        ends.append(end)
        end = text.find(following, end + 1)
    return ends


def _stands_for(placeholder: str, text: str, start: int, end: int) -> bool:
    part = text[start:end]
    if part == placeholder:
        return True
    kind = placeholder.split()[1]
    if kind == "private-key":
        # Release 0.1.0 took ordinary text for a key. What it lost is archived again, not taken for known.
        return placeholder in redact(text)
    labels = [""]
    if kind in GUESSABLE_KINDS:
        # Its tag is too weak to vouch for more than a line, and depends on a label that stood just before it.
        if "\n" in part:
            return False
        labels += [text[first:start] for first in range(max(start - _LONGEST_LABEL_CHARS, 0), start)]
    return any(placeholder_for(Secret(start, end, kind, label), text) == placeholder for label in labels)
