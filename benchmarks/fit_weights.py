"""Fit the weights that rank passages and names, and write them to server/pageout/compaction/working_set/weights.json.

    python benchmarks/fit_weights.py SESSION.json[.xz]...

Each session, in Anthropic format, is replayed through the planner. At every compaction each candidate is labelled
with how much of it the agent's calls repeat before the next compaction, without having been shown it again. The
weights are a Poisson regression on those labels. Every third session by name is left out, for checking.
"""

import json
import lzma
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pageout.compaction.checkpoint.names import describe_names, is_worth_listing
from pageout.compaction.ledger import Ledger
from pageout.compaction.past import Past
from pageout.compaction.plan import PlanInput, Planner
from pageout.compaction.working_set import weights
from pageout.compaction.working_set.spans import telling_lines
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step, steps_of
from pageout.heuristics.names import names_in
from pageout.redaction.placeholders import Revealer
from pageout.wires.anthropic import ANTHROPIC

# Each trigger cuts the sessions at other places, so several give steadier weights.
BUDGETS = {16_000: 8_000, 20_000: 12_000, 27_000: 16_000, 32_000: 16_000, 44_000: 24_000, 64_000: 32_000}
RIDGE = 0.006


class Sample(NamedTuple):
    features: dict[str, float]
    exposure: float
    need: float


class Moment(NamedTuple):
    """What one step's calls repeat from earlier, and what the step shows."""

    lines: set[str]
    names: set[str]
    shown: set[str]
    size: int


def load(path: Path) -> list[Entry]:
    data = path.read_bytes()
    entries = ANTHROPIC.split(json.loads(lzma.decompress(data) if path.suffix == ".xz" else data)["messages"])
    entries = [entry for entry in entries if entry.kind != "thinking"]
    for number, entry in enumerate(entries, 1):
        entry.number = number
    return entries


def moments(steps: list[Step]) -> Iterator[Moment]:
    known: set[str] = set()
    for step in steps:
        called = "\n".join(entry.text.partition("\n")[2] for entry in step.said if entry.kind == "call")
        everything = "\n".join(entry.text for entry in step)
        shown = telling_lines(everything) | names_in(everything)
        yield Moment(telling_lines(called) & known, names_in(called) & known, shown, tokens.total(step))
        known |= shown


def needs_ahead(future: list[Moment], room: int) -> Counter[str]:
    """Each step counts as one, shared among what it repeats."""
    needs: Counter[str] = Counter()
    shown: set[str] = set()
    for moment in future:
        for wanted in (moment.lines, moment.names):
            needs.update(dict.fromkeys(wanted - shown, 1 / max(len(wanted), 1)))
        shown |= moment.shown
        if (room := room - moment.size) < 0:
            break
    return needs


def samples(entries: list[Entry], trigger: int, budget: int) -> Iterator[tuple[str, Sample]]:
    steps = steps_of(entries)
    future = list(moments(steps))

    def archived(numbers):
        return {number: entries[number - 1] for number in numbers}

    past = Past("fit", Ledger(), archived, archived)
    context: list[Entry] = []
    size = 0
    for index, step in enumerate(steps):
        if size > trigger:
            planner = Planner(PlanInput(context, past, ANTHROPIC, Revealer(()), budget, 4), budget)
            plan = planner.plan()
            context, size = [e for e in plan.entries if e is not plan.checkpoint], tokens.total(plan.entries)
            needs = needs_ahead(future[index:], trigger - budget)
            for passage in planner.passages:
                if lines := passage.telling - planner.visible_lines:
                    features = passage.source.features | passage.features
                    yield "passage", Sample(features, len(lines), sum(needs[line] for line in lines))
            visible = names_in("\n".join(entry.text for entry in plan.window))
            for name, features in describe_names(past.ledger, planner.passages, visible):
                if is_worth_listing(name):
                    yield "name", Sample(features, 1, needs[name])
        past.ledger.fold(entry for entry in step if entry.number)
        context += step
        size += tokens.total(step)


def matrix(sessions: list[list[Sample]], names: list[str]):
    """Sessions count about equally, however long they are."""
    rows = [sample for session in sessions for sample in session]
    share = np.concatenate([np.full(len(s), 1 / (sum(sample.need for sample in s) + 3)) for s in sessions])
    features = np.array([[1.0, *(sample.features.get(name, 0.0) for name in names)] for sample in rows])
    return features, share * [sample.exposure for sample in rows], share * [sample.need for sample in rows]


def fit(sessions: list[list[Sample]]) -> dict[str, float]:
    names = sorted({name for session in sessions for sample in session for name in sample.features})
    names = [name for name in names if name not in weights.CHOSEN]
    features, exposure, need = matrix(sessions, names)
    ridge = RIDGE * need.sum() * np.diag([0.0] + [1.0] * len(names))
    fitted = np.zeros(len(names) + 1)
    fitted[0] = np.log(need.sum() / exposure.sum())
    for _ in range(60):
        expected = exposure * np.exp(features @ fitted)
        curvature = features.T @ (features * expected[:, None]) + ridge
        step = np.linalg.solve(curvature, features.T @ (need - expected) - ridge @ fitted)
        fitted += step / max(1.0, np.abs(step).max())
    return {
        name: round(weight, 2) for name, weight in zip(names, fitted[1:].tolist(), strict=True) if abs(weight) > 0.02
    }


def captured(sessions: list[list[Sample]], fitted: dict[str, float]) -> float:
    """The share of all need that lies in the best-ranked fifth of each session's candidates."""
    shares = []
    for session in sessions:
        features, exposure, need = matrix([session], list(fitted))
        order = np.argsort(-(features[:, 1:] @ list(fitted.values())))
        if need.sum():
            shares.append(need[order][exposure[order].cumsum() <= exposure.sum() / 5].sum() / need.sum())
    return float(np.mean(shares))


def main() -> None:
    paths = sorted(map(Path, sys.argv[1:]))
    left_out = paths[1::3]
    collected: dict[str, dict[Path, list[Sample]]] = {"passage": {}, "name": {}}
    for path in paths:
        entries = load(path)
        for trigger, budget in BUDGETS.items():
            for model, sample in samples(entries, trigger, budget):
                collected[model].setdefault(path, []).append(sample)
    print("Left out:", ", ".join(path.name for path in left_out))
    result = {}
    for model, by_path in collected.items():
        training = [session for path, session in by_path.items() if path not in left_out]
        checking = [session for path, session in by_path.items() if path in left_out]
        result[model] = fit(training)
        scores = captured(training, result[model]), captured(checking, result[model])
        print(f"{model}: the best fifth holds {scores[0]:.1%} of the need when fitted, {scores[1]:.1%} when left out")
    Path(weights.__file__).with_suffix(".json").write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
