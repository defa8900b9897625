"""How much a name or a file has been in use lately."""

from pageout.conversation.entry import Entry
from pageout.heuristics.names import names_in

Mentions = dict[str, tuple[float, float, int]]
"""For each name, its heat in calls and in prose as of its last use, and the step of that use."""

_COOLING_STEPS = 20
_MOST_NAMES = 2_000
_NAMED_CHARS = 20_000


def cooled(heat: float, steps: int) -> float:
    """Slower than exponential: what was hot long ago is still likelier to return than what never was."""
    return heat / (1 + steps / _COOLING_STEPS)


def heats(names: Mentions, step: int) -> dict[str, float]:
    return {name: cooled(called + said, step - last) for name, (called, said, last) in names.items()}


def mention(names: Mentions, entry: Entry, step: int) -> None:
    found = names_in(entry.text[:_NAMED_CHARS])
    # A name among hundreds says less about what the agent is working on than one among three.
    share = len(found) ** -0.5 if found else 0.0
    in_call, in_prose = (share, 0.0) if entry.kind == "call" else (0.0, share)
    for name in sorted(found):
        called, said, last = names.get(name, (0.0, 0.0, step))
        cooling = cooled(1.0, step - last)
        names[name] = round(called * cooling + in_call, 4), round(said * cooling + in_prose, 4), step
    if len(names) > _MOST_NAMES:
        warmth = heats(names, step)
        for name in sorted(warmth, key=warmth.__getitem__)[: len(names) - _MOST_NAMES * 3 // 4]:
            del names[name]
