"""Refs: `po:N`, `po:N-M` and `po:SESSION:N`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pageout.errors import BadInput

CHECKPOINT_OPENING = "<pageout-checkpoint"
RECEIPT_OPENING = "[pageout po:"
_REF = re.compile(r"po:(?:(?P<session>.+):)?(?P<first>\d{1,12})(?:-(?P<last>\d{1,12}))?")
_QUOTED_CHARS = 80


class Ref(NamedTuple):
    """The address of a run of archived entries, both ends included. With no session, it means the current one."""

    first: int
    last: int
    session: str | None = None

    def __str__(self) -> str:
        numbers = str(self.first)
        if self.last != self.first:
            numbers += f"-{self.last}"
        if self.session is None:
            return f"po:{numbers}"
        return f"po:{self.session}:{numbers}"


def parse_ref(text: str) -> Ref:
    """Read a ref, with or without square brackets. Raises `BadInput` for anything else."""
    match = _REF.fullmatch(text.strip().strip("[]"))
    if match:
        first = int(match["first"])
        last = int(match["last"]) if match["last"] else first
        if 0 < first <= last:
            return Ref(first, last, match["session"])
    raise BadInput(f"{text[:_QUOTED_CHARS]!r} is not a ref. Write po:12, po:12-20 or po:SESSION:12.")


def ranges(numbers: Iterable[int]) -> list[Ref]:
    """The fewest refs that cover exactly these entry numbers, in order."""
    runs: list[Ref] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1].last == number - 1:
            runs[-1] = Ref(runs[-1].first, number)
        else:
            runs.append(Ref(number, number))
    return runs
