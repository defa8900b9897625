"""Log-linear weights that rank passages and names."""

from math import exp

Features = dict[str, float]

PASSAGE: Features = {
    "read": 0.0,
    "edit": 0.0,
    "write": -0.5,
    "search": -1.0,
    "run": -1.5,
    "other": -2,
    "delegate": -2,
    "todo": 0,
    "plan": -1,
    "ask": -2,
    "age": -0.5,
    "file heat": 0.5,
    "file idle": -0.2,
    "size": -0.3,
    "hottest name": 0.3,
    "memory": 1.0,
    "paged in": 2.0,
    "failure": 2.0,
    "focus": 2.0,
}
NAME: Features = {"called": 1.0, "said": 0.5, "seen": 0.5}


def score(weights: Features, features: Features) -> float:
    return exp(sum(weights.get(name, 0.0) * value for name, value in features.items()))
