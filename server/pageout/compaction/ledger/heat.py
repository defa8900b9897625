"""How much a name or a file has been in use lately."""

from pageout.heuristics.names import names_in

Mentions = dict[str, tuple[float, float, int]]
"""For each name, its heat in calls and in prose as of its last use, and the step of that use."""

_COOLING_STEPS = 20
_MOST_NAMES = 2_000
_NAMES_AFTER_TRIMMING = 1_500
_NAMED_CHARS = 20_000
_DIGITS_SAVED = 4


def heat_after(heat: float, steps: int) -> float:
    """Slower than exponential: what was hot long ago is still likelier to return than what never was."""
    return heat / (1 + steps / _COOLING_STEPS)


def heats(names: Mentions, step: int) -> dict[str, float]:
    return {name: heat_after(called + said, step - last) for name, (called, said, last) in names.items()}


def mention(names: Mentions, text: str, step: int, is_call: bool = False) -> None:
    """Warm the names that a call or some prose holds."""
    found = names_in(text[:_NAMED_CHARS])
    if not found:
        return
    # A name among hundreds says less about what the agent is working on than one among three.
    share = len(found) ** -0.5
    in_call = share * is_call
    in_prose = share - in_call
    for name in sorted(found):
        called, said, last = names.get(name, (0.0, 0.0, step))
        cooling = heat_after(1.0, step - last)
        called = round(called * cooling + in_call, _DIGITS_SAVED)
        said = round(said * cooling + in_prose, _DIGITS_SAVED)
        names[name] = called, said, step
    if len(names) > _MOST_NAMES:
        warmth = heats(names, step)
        for name in sorted(warmth, key=warmth.__getitem__)[:-_NAMES_AFTER_TRIMMING]:
            del names[name]
