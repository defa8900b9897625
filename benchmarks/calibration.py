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
CLOSE_ERROR = 0.1


class Growth(NamedTuple):
    """At one call, since the first call of its context."""

    reported: int
    estimated: int
    reported_before: int
    estimated_before: int


Session = list[Growth]
Method = Callable[[Growth, float], float]


def estimate_alone(growth: Growth, factor: float) -> float:
    return growth.estimated


def estimate_by_factor(growth: Growth, factor: float) -> float:
    return growth.estimated * factor


def last_usage_plus_new(growth: Growth, factor: float) -> float:
    return growth.reported_before + (growth.estimated - growth.estimated_before) * factor


METHODS: dict[str, Method] = {
    "estimate": estimate_alone,
    "estimate x factor": estimate_by_factor,
    "last usage + new x factor": last_usage_plus_new,
}


def growths(calls: list[Call]) -> Iterator[Growth]:
    """The growth at each call of a context, once it is large enough to judge."""
    first = calls[0]
    for before, call in pairwise(calls):
        growth = Growth(
            reported=call.reported - first.reported,
            estimated=call.estimated - first.estimated,
            reported_before=before.reported - first.reported,
            estimated_before=before.estimated - first.estimated,
        )
        if growth.reported >= SMALLEST_GROWTH and growth.estimated > 0:
            yield growth


def family_of(model: str) -> str:
    """A model's name without its provider and version."""
    name = model.rpartition("/")[2]
    return re.split(r"[-\d]", name)[0]


def by_family(paths: list[Path]) -> dict[str, list[Session]]:
    families: dict[str, dict[str, Session]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for log in each_log(path):
            for calls in contexts(log):
                for growth in growths(calls):
                    families[family_of(calls[0].model)][log.session].append(growth)
    return {family: list(sessions.values()) for family, sessions in sorted(families.items())}


def ratio(session: Session) -> float:
    return median(growth.reported / growth.estimated for growth in session)


def factor(sessions: list[Session]) -> float:
    return median(map(ratio, sessions))


def errors(sessions: list[Session], method: Method) -> list[float]:
    """The method's relative error at each call, with the factor taken from the other sessions."""
    found = []
    for held_out in sessions:
        others = [session for session in sessions if session is not held_out]
        factor_of_others = factor(others) if others else 1
        for growth in held_out:
            found.append(abs(method(growth, factor_of_others) / growth.reported - 1))
    return found


def report(family: str, sessions: list[Session]) -> Iterator[str]:
    ratios = sorted(map(ratio, sessions))
    yield (
        f"{family}: factor {factor(sessions):.2f}, sessions {len(sessions)} ({ratios[0]:.2f} to {ratios[-1]:.2f}), "
        f"calls {sum(map(len, sessions))}"
    )
    for name, method in METHODS.items():
        if method is estimate_by_factor and len(sessions) == 1:
            continue
        found = errors(sessions, method)
        if len(found) > 1:
            p90 = quantiles(found, n=10)[-1]
            close = sum(error <= CLOSE_ERROR for error in found) / len(found)
            yield (
                f"  {name:<26} error: median {median(found):5.1%}  p90 {p90:5.1%}  "
                f"within {CLOSE_ERROR:.0%}: {close:6.1%}"
            )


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
