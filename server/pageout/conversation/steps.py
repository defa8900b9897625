"""Steps, in which every call keeps exactly one result, in its place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import dropwhile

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
        """The calls that have no result yet."""
        answered = {result.call_id for result in self.results}
        answered.update(entry.call_id for entry in self.said if entry.needs_server_call)
        return [entry for entry in self.said if entry.kind == "call" and entry.call_id not in answered]

    def awaits_results(self) -> list[Entry]:
        """The calls that the API wants answered before the conversation goes on."""
        due = []
        for call in self.in_flight():
            if call.answered != "later":
                due.append(call)
        if due and self._has_reference_after(due[0]):
            return []
        return due

    def _has_reference_after(self, call: Entry) -> bool:
        later = dropwhile(lambda entry: entry is not call, self.said)
        return any(entry.is_reference for entry in later)


def steps_of(entries: Iterable[Entry]) -> list[Step]:
    """Group entries into steps. The first step holds what came before the model's first turn.

    Broken pairs are repaired: a late result moves up to its call, a missing one is filled in, a stray one is left out.
    Only text can be filled in, so a call whose result has a shape of its own stays without one.
    """
    builder = _StepBuilder()
    for entry in entries:
        if entry.kind == "result" and not entry.needs_server_call:
            builder.add_result(entry)
        elif entry.by_model:
            builder.add_said(entry)
        else:
            builder.steps[-1].after.append(entry)
    builder.fill_in_missing_results()
    return builder.steps


class _StepBuilder:
    def __init__(self) -> None:
        self.steps = [Step()]
        self._step_of_unanswered_call: dict[str, Step] = {}
        self._running_calls: set[str] = set()
        self._step_with_reference: Step | None = None

    def add_said(self, entry: Entry) -> None:
        step = self.steps[-1]
        is_first_turn = len(self.steps) == 1
        if is_first_turn or step.results or step.after:
            step = Step()
            self.steps.append(step)
        if entry.is_reference:
            self._step_with_reference = step
        if entry.answered == "later":
            self._running_calls.add(entry.call_id)
        elif entry.kind == "call":
            is_repeated = self._step_of_unanswered_call.get(entry.call_id) is step
            if is_repeated:
                return
            self._step_of_unanswered_call[entry.call_id] = step
        step.said.append(entry)

    def add_result(self, result: Entry) -> None:
        if result.call_id in self._step_of_unanswered_call:
            step = self._step_of_unanswered_call.pop(result.call_id)
        elif result.call_id in self._running_calls or self._step_with_reference is self.steps[-1]:
            step = self.steps[-1]
        else:
            return
        step.results.append(result)
        if result.still_running:
            self._running_calls.add(result.call_id)
        else:
            self._running_calls.discard(result.call_id)

    def fill_in_missing_results(self) -> None:
        for step in self.steps:
            results_may_still_come = step is self.steps[-1] and not step.after
            if results_may_still_come:
                continue
            for call in step.awaits_results():
                if call.answered == "next":
                    missing = Entry("result", "user", NO_RESULT, call_id=call.call_id, failed=True, opens=False)
                    step.results.append(missing)


def as_turns(step: Step) -> list[Entry]:
    """A step's entries, with its calls in one message and its results in the next."""
    entries = []
    is_after_call = False
    for entry in step.said:
        if is_after_call:
            entries.append(_in_same_message(entry))
        else:
            entries.append(entry)
            is_after_call = entry.kind == "call"
    entries.extend(map(_in_same_message, step.results))
    if not step.after:
        return entries

    first, *rest = step.after
    results_lack_own_message = bool(step.results) and not step.results[0].opens
    if not step.said or results_lack_own_message:
        first = _in_same_message(first)
    return [*entries, first, *rest]


def _in_same_message(entry: Entry) -> Entry:
    """The entry as one that joins the message before it, if that has the same role."""
    if entry.opens:
        return replace(entry, opens=False)
    return entry
