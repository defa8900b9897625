"""The earlier calls that the working set may draw on, each described by what predicts its being needed again."""

from collections.abc import Collection
from dataclasses import dataclass, field
from math import log1p
from typing import Literal

from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.heat import heat_after
from pageout.compaction.ledger.uses import Use
from pageout.compaction.past import Past
from pageout.compaction.working_set.topics import Topics
from pageout.compaction.working_set.weights import PASSAGE, Features, score
from pageout.conversation.entry import Entry
from pageout.heuristics.outcomes import is_failure

Part = Literal["call", "result", "written"]

SOURCE_CHARS = 60_000
"""Of a longer text, only the start and the end are offered."""
_POOL_CHARS_PER_TOKEN = 22
_LIKELY_CHARS_PER_TOKEN = 6
_MOST_POOL_CHARS = 360_000
_USUAL_CHARS = 1_000
_SLOWER_COOLING_OF_PAGED_IN = 3
_TOLD_IN_THE_STORY = ("todo", "plan", "ask")


@dataclass(slots=True)
class Source:
    use: Use
    call: Entry
    result: Entry
    features: Features
    rate: float
    is_likely: bool
    """Of an unlikely one, only the command and the names are offered."""
    texts: dict[Part, str] = field(default_factory=dict)


def likeliest_sources(past: Past, shown: Collection[int], budget: int, topics: Topics) -> list[Source]:
    """The likeliest uses in the whole session, newest first, up to a size that follows the budget."""
    candidates = []
    for use in past.ledger.activity.uses.values():
        if use["result"] not in shown and use["effect"] not in _TOLD_IN_THE_STORY:
            features = _describe(use, past.ledger, topics)
            candidates.append((score(PASSAGE, features), use, features))
    candidates.sort(key=lambda candidate: -candidate[0])

    chosen = []
    pool_chars = min(budget * _POOL_CHARS_PER_TOKEN, _MOST_POOL_CHARS)
    chars = 0
    for rate, use, features in candidates:
        if chars >= pool_chars:
            break
        # A failure or the focus can lift one passage far above its source.
        may_stand_out = bool(features["failed"] or topics.focus)
        chosen.append((use, features, rate, may_stand_out or chars < budget * _LIKELY_CHARS_PER_TOKEN))
        chars += min(use["chars"], SOURCE_CHARS)

    entries = past.load(number for use, *_ in chosen for number in (use["call"], use["result"]))
    sources = []
    for use, features, rate, is_likely in chosen:
        if use["call"] in entries and use["result"] in entries:
            sources.append(Source(use, entries[use["call"]], entries[use["result"]], features, rate, is_likely))
    return sorted(sources, key=lambda source: -source.use["call"])


def _describe(use: Use, ledger: Ledger, topics: Topics) -> Features:
    features = {
        use["effect"]: 1.0,
        "age": log1p(ledger.step - use["step"]),
        "turns since": log1p(ledger.dialogue.turn_count - use["turn"]),
        "size": log1p(use["chars"] / _USUAL_CHARS),
        "repeats": log1p(use["repeats"]),
        "failed": float(is_failure(use["outcome"])),
        "focus": float(topics.is_in_focus(use["target"])),
    }
    if use["paged_in"]:
        features["paged in"] = heat_after(1.0, (ledger.step - use["paged_in"]) // _SLOWER_COOLING_OF_PAGED_IN)
    files = list(filter(None, map(ledger.activity.files.get, use["files"])))
    if files:
        file = max(files, key=lambda file: file["step"])
        idle = ledger.step - file["step"]
        features["file idle"] = log1p(idle)
        features["file heat"] = log1p(heat_after(file["heat"], idle))
        features["file edits"] = log1p(file["edits"])
        features["file discussed"] = float(topics.is_discussed(file["path"]))
    return features
