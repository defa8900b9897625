"""Refs: `po:N`, `po:N-M` and `po:SESSION:N`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pageout.errors import BadInput

CHECKPOINT_OPENING = "<pageout-checkpoint"
RECEIPT_OPENING = "[pageout po:"
_REF = re.compile(r"po:(?:(.+):)?(\d{1,12})(?:-(\d{1,12}))?")


class Ref(NamedTuple):
    first: int
    last: int
    session: str | None = None

    def __str__(self) -> str:
        session = "" if self.session is None else f"{self.session}:"
        return f"po:{session}{self.first}" + (f"-{self.last}" if self.last != self.first else "")


def parse_ref(text: str) -> Ref:
    if match := _REF.fullmatch(text.strip().strip("[]")):
        ref = Ref(int(match[2]), int(match[3] or match[2]), match[1])
        if 0 < ref.first <= ref.last:
            return ref
    raise BadInput(f"{text[:80]!r} is not a ref. Write po:12, po:12-20 or po:SESSION:12.")


def ranges(numbers: Iterable[int]) -> list[Ref]:
    runs: list[Ref] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1].last == number - 1:
            runs[-1] = Ref(runs[-1].first, number)
        else:
            runs.append(Ref(number, number))
    return runs
