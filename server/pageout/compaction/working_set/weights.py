"""Log-linear weights that rank passages and names. benchmarks/fit_weights.py writes weights.json."""

import json
from math import exp
from pathlib import Path

Features = dict[str, float]
"""One that is missing is 0."""

# Set by judgement: the sessions that the rest is fitted on hold no use of Pageout and say nothing about failures.
CHOSEN: Features = {"own tool": 1.0, "paged in": 8.0, "failure": 4.0, "focus": 5.0}
# A short line tells less, though it is repeated as often.
CHOSEN["short lines"] = -0.7
_FITTED: dict[str, Features] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
PASSAGE = _FITTED["passage"] | CHOSEN
NAME = _FITTED["name"]


def score(weights: Features, features: Features) -> float:
    total = 0.0
    for name, value in features.items():
        total += weights.get(name, 0.0) * value
    return exp(total)
