"""Steps, and the rule that every call keeps exactly one result, in its place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pageout.conversation.entry import Entry

NO_RESULT = "[pageout: no result was recorded for this call]"


@dataclass
class Step:
    """One turn of the model, its tool results, and what the user or host added before the next turn."""

    said: list[Entry] = field(default_factory=list)
    results: list[Entry] = field(default_factory=list)
    after: list[Entry] = field(default_factory=list)

    def __iter__(self) -> Iterator[Entry]:
        yield from self.said
        yield from self.results
        yield from self.after

    def in_flight(self) -> list[Entry]:
        answered = {result.call_id for result in self.results}
        return [entry for entry in self.said if entry.kind == "call" and entry.call_id not in answered]


def steps_of(entries: Iterable[Entry]) -> list[Step]:
    """The first step holds what came before the model's first turn.

    Broken pairs are repaired: a late result moves up to its call, a missing one is filled in, a stray one is left out.
    """
    steps = [Step()]
    waiting: dict[str, Step] = {}
    running: set[str] = set()
    for entry in entries:
        if entry.kind == "result":
            home = waiting.pop(entry.call_id, steps[-1] if entry.call_id in running else None)
            if home:
                home.results.append(entry)
                (running.add if entry.still_running else running.discard)(entry.call_id)
        elif entry.by_model:
            if len(steps) == 1 or steps[-1].results or steps[-1].after:
                steps.append(Step())
            if entry.kind != "call" or waiting.get(entry.call_id) is not steps[-1]:
                steps[-1].said.append(entry)
            if entry.kind == "call":
                waiting[entry.call_id] = steps[-1]
        else:
            steps[-1].after.append(entry)
    for step in steps:
        if step is not steps[-1] or step.after:
            step.results += [_missing(call) for call in step.in_flight()]
    return steps


def _missing(call: Entry) -> Entry:
    return Entry("result", "user", NO_RESULT, call_id=call.call_id, failed=True, opens=False)


def as_turns(step: Step) -> list[Entry]:
    """A step's entries, with its calls in one message and its results in the next."""
    first_call = next((index for index, entry in enumerate(step.said) if entry.kind == "call"), len(step.said))
    joined = [*step.said[first_call + 1 :], *step.results]
    after = step.after
    if after and (not step.said or (step.results and not step.results[0].opens)):
        after = [replace(after[0], opens=False), *after[1:]]
    return [*step.said[: first_call + 1], *(replace(e, opens=False) if e.opens else e for e in joined), *after]
