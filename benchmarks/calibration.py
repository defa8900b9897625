"""Compare Pageout's token estimate with the usage that providers reported in hosts' logs.

    python benchmarks/calibration.py LOG...

Only growth since the first call of a context is compared, so the system prompt and the tools cancel out. Each session
is scored with the factor of the other sessions of its model family; a family with one session gets no such score.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

from reported_usage import Call, contexts

from pageout.hosts.readers import each_log

# No trigger is this low, and below it a few tokens of framing are a large share.
SMALLEST_GROWTH = 10_000


class Growth(NamedTuple):
    """At one call, since the first call of its context."""

    reported: int
    estimated: int
    reported_before: int
    estimated_before: int


Session = list[Growth]
METHODS: dict[str, Callable[[Growth, float], float]] = {
    "estimate": lambda growth, _: growth.estimated,
    "estimate x factor": lambda growth, factor: growth.estimated * factor,
    "last usage + new x factor": lambda growth, factor: (
        growth.reported_before + (growth.estimated - growth.estimated_before) * factor
    ),
}


def growths(calls: list[Call]) -> Iterator[Growth]:
    since_first = [(call.reported - calls[0].reported, call.estimated - calls[0].estimated) for call in calls]
    for before, now in pairwise(since_first):
        if now[0] >= SMALLEST_GROWTH and now[1] > 0:
            yield Growth(*now, *before)


def by_family(paths: list[Path]) -> dict[str, list[Session]]:
    families: dict[str, dict[str, Session]] = defaultdict(lambda: defaultdict(list))
    for log in (log for path in paths for log in each_log(path)):
        for calls in contexts(log):
            for growth in growths(calls):
                families[re.split(r"[-\d]", calls[0].model.rpartition("/")[2])[0]][log.session].append(growth)
    return {family: list(sessions.values()) for family, sessions in sorted(families.items())}


def ratio(session: Session) -> float:
    return median(growth.reported / growth.estimated for growth in session)


def factor(sessions: list[Session]) -> float:
    return median(map(ratio, sessions))


def errors(sessions: list[Session], method: Callable[[Growth, float], float]) -> list[float]:
    found = []
    for held_out in sessions:
        others = [session for session in sessions if session is not held_out]
        fitted = factor(others) if others else 1
        found += [abs(method(growth, fitted) / growth.reported - 1) for growth in held_out]
    return found


def report(family: str, sessions: list[Session]) -> Iterator[str]:
    ratios = sorted(map(ratio, sessions))
    yield (
        f"{family}: factor {factor(sessions):.2f}, sessions {len(sessions)} ({ratios[0]:.2f} to {ratios[-1]:.2f}), "
        f"calls {sum(map(len, sessions))}"
    )
    for name, method in METHODS.items():
        if (len(sessions) > 1 or name != "estimate x factor") and len(found := errors(sessions, method)) > 1:
            p90, close = quantiles(found, n=10)[-1], sum(error <= 0.1 for error in found) / len(found)
            yield f"  {name:<26} error: median {median(found):5.1%}  p90 {p90:5.1%}  within 10%: {close:6.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("logs", nargs="+", type=Path, help="of Claude Code, Codex, Gemini CLI or pi; OpenCode exports")
    families = by_family(parser.parse_args().logs)
    if not families:
        parser.exit(1, f"No context in these logs grew by {SMALLEST_GROWTH:,} reported tokens. Give longer ones.\n")
    for family, sessions in families.items():
        print(*report(family, sessions), sep="\n")


if __name__ == "__main__":
    main()
