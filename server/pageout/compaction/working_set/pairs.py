"""Call and result pairs that stand on their own, outside the turn that they came from."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pageout.compaction.excerpts import has_placeholder
from pageout.compaction.past import Past
from pageout.compaction.window.step_cutting import FormatRules
from pageout.compaction.working_set.passages import Source
from pageout.compaction.working_set.selection import Pair
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step

_WIDEST_STEP = 200


class Pairs:
    def __init__(self, steps: list[Step], memory: Past, rules: FormatRules, reveal: Callable[[str], str]) -> None:
        self.memory, self.rules, self.reveal = memory, rules, reveal
        self.older = steps
        self.live = {entry.number: entry for step in steps for entry in step}
        self.used_ids: set[str] = set()

    def of_source(self, source: Source) -> Pair | None:
        return self._pair(source.call, source.result) if self.rules.can_shorten(source.result) else None

    def still_open(self, window: Iterable[Entry]) -> list[Pair]:
        """Calls that go on in the background: their later results need them."""
        inside = [id(entry) for entry in window]
        results = [entry for step in self.older for entry in step.results if id(entry) not in inside]
        last_result = {entry.call_id: entry for entry in results}
        calls = {e.call_id: e for step in self.older for e in step.said if e.kind == "call" and id(e) not in inside}
        pairs = (
            self._pair(calls[key], result)
            for key, result in last_result.items()
            if result.still_running and key in calls
        )
        return [pair for pair in pairs if pair]

    def whole(self, numbers: Iterable[int]) -> list[Pair]:
        """The pairs that hold any of these entries, uncut. An attachment stands alone."""
        pairs: list[Pair | None] = []
        for entry in self.memory.load_whole(sorted(numbers)).values():
            if entry.kind == "other" and entry.role == "user":
                pairs.append([self.rules.alone(entry)])
            elif entry.kind in ("call", "result") and (partner := self._partner(entry)):
                call, result = (entry, partner) if entry.kind == "call" else (partner, entry)
                revealed = self.reveal(result.text)
                pairs.append(self._pair(call, result if revealed == result.text else result.shortened_to(revealed)))
        return [pair for pair in pairs if pair]

    def _partner(self, entry: Entry) -> Entry | None:
        direction = 1 if entry.kind == "call" else -1
        for distance in range(1, _WIDEST_STEP):
            number = entry.number + direction * distance
            if (other := self.memory.load_whole([number]).get(number)) and other.call_id == entry.call_id:
                return other
        return None

    def _pair(self, call: Entry, result: Entry) -> Pair | None:
        call = self.live.get(call.number, call)
        # A model copies a placeholder that it sees in its own call into the next file that it writes.
        if call.call_id in self.used_ids or has_placeholder(call.text) or "[forgotten]" in call.text:
            return None
        lead = self._reasoning_before(call)
        self.used_ids.add(call.call_id)
        return [*lead, call if lead else self.rules.alone(call), self.rules.alone(result)]

    def _reasoning_before(self, call: Entry) -> list[Entry]:
        lead: list[Entry] = []
        while self.rules.binds_reasoning:
            number = call.number - len(lead) - 1
            entry = self.live.get(number) or self.memory.load_whole([number]).get(number)
            if not entry or entry.kind != "thinking" or entry.format != call.format:
                break
            lead.insert(0, entry)
        return lead


def in_order(pairs: list[Pair]) -> list[Entry]:
    return [entry for pair in sorted(pairs, key=lambda pair: pair[-1].number) for entry in _uncached(pair)]


def _uncached(pair: Pair) -> Pair:
    """An archived block may carry a cache breakpoint of its day, and a request may have only four."""
    return [replace(entry, block=_without_breakpoint(entry.block)) for entry in pair]


def _without_breakpoint(block: Any) -> Any:
    return {key: value for key, value in block.items() if key != "cache_control"} if isinstance(block, dict) else block
