"""The checkpoint's list of names that the agent is likely to need and would otherwise not see."""

from collections import defaultdict
from math import log, log1p

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.heat import heat_after
from pageout.compaction.working_set.passages import Passage
from pageout.compaction.working_set.weights import NAME, Features, score
from pageout.heuristics.names import names_in

_FAINT = 0.01


def described(ledger: Ledger, passages: list[Passage], visible: set[str]) -> dict[str, Features]:
    seen: dict[str, float] = defaultdict(float)
    for passage in passages:
        use = passage.source.use
        warmth = heat_after(1.0, 3 * (ledger.step - use["step"])) / (1 + use["chars"] / 2_000) ** 0.5
        for name in passage.names:
            seen[name] += warmth
    names = {}
    for name in (seen.keys() | ledger.names.keys()) - visible:
        called, said, step = ledger.names.get(name, (0.0, 0.0, ledger.step))
        cooling = heat_after(1.0, ledger.step - step)
        names[name] = {
            "called": log1p(called * cooling / _FAINT),
            "said": log1p(said * cooling / _FAINT),
            "seen": log1p(seen.get(name, 0.0) / _FAINT),
            "idle": log1p(ledger.step - step),
            "only seen": float(name not in ledger.names),
            "path": float("/" in name),
            "length": log(len(name) / 16),
        }
    return names


def add_names(allocator: Allocator, ledger: Ledger, passages: list[Passage], visible_text: str, room: int) -> None:
    names = described(ledger, passages, names_in(visible_text))
    ranked = sorted(names, key=lambda name: (-score(NAME, names[name]) / (4 + len(name)), name))
    room -= allocator.heading_size(Section.NAMES) + 1
    listed: list[str] = []
    for name in ranked:
        if room < 4:
            break
        if (size := allocator.measure(f" {name}")) <= room:
            listed.append(name)
            room -= size
    if listed:
        allocator.put(Section.NAMES, 0, " ".join(sorted(listed)))
