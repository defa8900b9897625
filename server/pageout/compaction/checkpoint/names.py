"""The checkpoint's list of paths and identifiers that the agent is likely to look up and would otherwise not see."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import log, log1p

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.heat import heat_after
from pageout.compaction.working_set.passages import Passage
from pageout.compaction.working_set.weights import NAME, Features, score
from pageout.heuristics.names import names_in

_FAINT_HEAT = 0.01
# What was only seen in a result cools faster than what the agent wrote itself, and counts less in a long result.
_COOLING_OF_SEEN = 3
_SHORT_RESULT_CHARS = 2_000
_USUAL_NAME_CHARS = 16
_SEPARATOR_CHARS = 4
_MISSES_BEFORE_GIVING_UP = 20
# Hashes, random ids and timestamps: digits here and there among the letters, or hardly a letter.
_MACHINE_MADE = re.compile(
    r"(?:.*\d[A-Za-z]+\d|.*\d{4}|\d|[0-9a-fA-F]+$|.*(?:[A-Z][a-z]?){2}[a-z][A-Z][a-z]?[A-Z])", re.ASCII
)


def describe_names(ledger: Ledger, passages: list[Passage], visible: set[str]) -> Iterator[tuple[str, Features]]:
    seen: dict[str, float] = defaultdict(float)
    for passage in passages:
        use = passage.source.use
        warmth = heat_after(1.0, _COOLING_OF_SEEN * (ledger.step - use["step"]))
        warmth /= (1 + use["chars"] / _SHORT_RESULT_CHARS) ** 0.5
        for name in passage.names:
            seen[name] += warmth
    tools = {use["tool"] for use in ledger.activity.uses.values()}
    for name in (seen.keys() | ledger.names.keys()) - visible - tools:
        is_only_seen = name not in ledger.names
        if is_only_seen and name[-1].isdigit():
            continue
        features = {"path": float("/" in name), "length": log(len(name) / _USUAL_NAME_CHARS)}
        if name in seen:
            features["seen"] = log1p(seen[name] / _FAINT_HEAT)
        if is_only_seen:
            features["only seen"] = 1.0
        else:
            called, said, step = ledger.names[name]
            cooling = heat_after(1.0, ledger.step - step)
            features["called"] = log1p(called * cooling / _FAINT_HEAT)
            features["said"] = log1p(said * cooling / _FAINT_HEAT)
            features["idle"] = log1p(ledger.step - step)
        yield name, features


def is_worth_listing(name: str) -> bool:
    return not name.startswith("../") and not _MACHINE_MADE.match(name.rpartition("/")[2])


def add_names(allocator: Allocator, ledger: Ledger, passages: list[Passage], visible_text: str, room: int) -> None:
    described = describe_names(ledger, passages, names_in(visible_text))
    ranked = sorted((-score(NAME, features) / (_SEPARATOR_CHARS + len(name)), name) for name, features in described)
    room -= allocator.heading_size(Section.NAMES) + 1
    listed = []
    misses = 0
    for _, name in ranked:
        if not is_worth_listing(name):
            continue
        size = allocator.measure(f" {name}")
        if size <= room:
            listed.append(name)
            room -= size
        elif misses < _MISSES_BEFORE_GIVING_UP:
            misses += 1
        else:
            break
    if listed:
        allocator.put(Section.NAMES, 0, " ".join(sorted(listed)))
