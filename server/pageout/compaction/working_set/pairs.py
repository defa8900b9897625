"""Call and result pairs that stand on their own, outside the turn that they came from."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain

from pageout.compaction.excerpts import has_placeholder, receipt
from pageout.compaction.past import Past
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step
from pageout.protocols import Wire

Pair = list[Entry]
"""A call and its result, after any reasoning that is bound to the call. A user's attachment stands alone."""

_WIDEST_STEP = 200
_SHARE_OF_OPEN_RESULTS = 0.5


class Pairs:
    def __init__(self, steps: list[Step], past: Past, wire: Wire, reveal: Callable[[str], str]) -> None:
        self._steps = steps
        self._past = past
        self._wire = wire
        self._reveal = reveal
        self._live = {entry.number: entry for entry in chain(*steps)}
        self.used_ids: set[str] = set()
        """The call ids that the new history already has."""

    def for_excerpt(self, call: Entry, result: Entry) -> Pair | None:
        """A pair whose result is going to be cut."""
        if not self._wire.can_shorten(result):
            return None
        return self._pair(call, result)

    def still_open(self, window: Iterable[Entry], room: int) -> list[Pair]:
        """Calls that go on in the background: their later results need them."""
        inside = set(map(id, window))
        calls: dict[str, Entry] = {}
        last_results: dict[str, Entry] = {}
        for entry in chain(*self._steps):
            if entry.kind == "call" and id(entry) not in inside:
                calls[entry.call_id] = entry
            elif entry.kind == "result" and id(entry) not in inside:
                last_results[entry.call_id] = entry
        still_running = sum(result.still_running for result in last_results.values())
        pairs = []
        for call_id, result in last_results.items():
            if not result.still_running or call_id not in calls:
                continue
            if tokens.cost(result) > room * _SHARE_OF_OPEN_RESULTS / still_running:
                result = result.shortened_to(receipt(calls[call_id], result))
            pairs.append(self._pair(calls[call_id], result))
        return list(filter(None, pairs))

    def with_settings(self, shown: Collection[int]) -> list[Pair]:
        """Results that loaded tools, and files that were uploaded: what they set holds only while they stay."""
        calls: dict[str, Entry] = {}
        newest: dict[str, Entry] = {}
        for entry in chain(*self._steps):
            if entry.kind == "call":
                calls[entry.call_id] = entry
            elif not entry.by_model and not entry.is_system:
                newest[self._wire.ties(entry).setting] = entry
        pairs: list[Pair | None] = []
        for setting, entry in newest.items():
            if not setting or entry.number in shown:
                continue
            if entry.kind != "result":
                pairs.append([self._wire.alone(entry)])
            elif entry.call_id in calls:
                pairs.append(self._pair(calls[entry.call_id], entry))
        return list(filter(None, pairs))

    def whole(self, numbers: Iterable[int]) -> list[Pair]:
        """The pairs that hold any of these entries, uncut."""
        entries = self._past.load_whole(sorted(numbers)).values()
        return list(filter(None, map(self._whole, entries)))

    def _whole(self, entry: Entry) -> Pair | None:
        if entry.kind == "other" and entry.role == "user":
            return [self._wire.alone(entry)]
        if entry.kind not in ("call", "result"):
            return None
        partner = self._partner(entry)
        if not partner or partner.kind not in ("call", "result"):
            return None
        call, result = sorted([entry, partner], key=lambda one: one.kind == "result")
        revealed = self._reveal(result.text)
        if revealed != result.text:
            result = result.shortened_to(revealed)
        return self._pair(call, result)

    def _partner(self, entry: Entry) -> Entry | None:
        direction = 1 if entry.kind == "call" else -1
        for distance in range(1, _WIDEST_STEP):
            other = self._archived(entry.number + direction * distance)
            if other and other.call_id == entry.call_id:
                return other
        return None

    def _pair(self, call: Entry, result: Entry) -> Pair | None:
        call = self._live.get(call.number, call)
        # A model copies a placeholder that it sees in its own call into the next file that it writes.
        if call.call_id in self.used_ids or has_placeholder(call.text) or "[forgotten]" in call.text:
            return None
        self.used_ids.add(call.call_id)
        reasoning = self._reasoning_before(call)
        turn = self._message_up_to(call)
        if not reasoning:
            call = self._wire.alone(call)
        call = self._wire.as_first_call(self._outside_run(call), turn)
        return [*reasoning, call, self._wire.alone(self._outside_run(result))]

    def _outside_run(self, entry: Entry) -> Entry:
        return self._wire.outside_run(entry) or entry

    def _message_up_to(self, call: Entry) -> list[Entry]:
        """The entries of a call's message, from its first to the call."""
        entries = [call]
        while not entries[-1].opens and len(entries) < _WIDEST_STEP:
            number = call.number - len(entries)
            entry = self._live.get(number) or self._past.load([number]).get(number)
            if not entry:
                break
            entries.append(entry)
        return entries[::-1]

    def _reasoning_before(self, call: Entry) -> list[Entry]:
        reasoning: list[Entry] = []
        while self._wire.binds_reasoning:
            number = call.number - len(reasoning) - 1
            entry = self._live.get(number) or self._archived(number)
            if not entry or entry.kind != "thinking" or entry.format != call.format:
                break
            reasoning.insert(0, entry)
        return reasoning

    def _archived(self, number: int) -> Entry | None:
        return self._past.load_whole([number]).get(number)


def in_order(pairs: list[Pair], wire: Wire) -> list[Entry]:
    entries: list[Entry] = []
    for pair in sorted(pairs, key=lambda pair: pair[-1].number):
        entries += map(wire.without_cache_mark, pair)
    return entries
