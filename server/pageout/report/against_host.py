"""What a session cost with its host's own compaction, beside what the same calls would have cost with Pageout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pageout.compaction.pause import Pause, is_free_to_compact
from pageout.compaction.sizes import Sizes, half_of
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.logs.usage import Event, HostCompaction, ModelCall
from pageout.report.savings import Usage
from pageout.settings import Settings

_HOUR_WRITE_PRICE = 2.0
# Providers round what they read from the cache down to a block, and leave out the newest turn.
_LEAST_READ_IN_A_HIT = 0.9


@dataclass
class Spending(Usage):
    """By the provider's count."""

    compactions: int = 0


@dataclass
class Comparison:
    calls: int
    host: Spending
    pageout: Spending
    timed_compactions: int
    """Those of the host's whose length the log tells."""
    seconds_waited: float

    @property
    def bill_against_host(self) -> float:
        return self.pageout.bill / self.host.bill if self.host.bill else 1.0


def compare(events: Iterable[Event], sizes: Sizes, settings: Settings) -> Comparison | None:
    """None if the log reports no usage."""
    simulation = _Simulation(sizes, settings)
    for event in events:
        if isinstance(event, Entry):
            simulation.add_entry(event)
        elif isinstance(event, HostCompaction):
            simulation.add_host_compaction(event)
        elif isinstance(event, Pause):
            simulation.pause = event
        elif event.size:
            simulation.add_call(event)
    if not simulation.result.calls:
        return None
    return simulation.result


def total_of(comparisons: Sequence[Comparison]) -> Comparison:
    return Comparison(
        calls=sum(comparison.calls for comparison in comparisons),
        host=_added([comparison.host for comparison in comparisons]),
        pageout=_added([comparison.pageout for comparison in comparisons]),
        timed_compactions=sum(comparison.timed_compactions for comparison in comparisons),
        seconds_waited=sum(comparison.seconds_waited for comparison in comparisons),
    )


def _added(spendings: Sequence[Spending]) -> Spending:
    return Spending(
        peak=max(spending.peak for spending in spendings),
        sent=sum(spending.sent for spending in spendings),
        bill=sum(spending.bill for spending in spendings),
        compactions=sum(spending.compactions for spending in spendings),
    )


class _Simulation:
    """Pageout's request grows as the host's did, and misses the cache where the host's did."""

    def __init__(self, sizes: Sizes, settings: Settings) -> None:
        self.result = Comparison(0, Spending(), Spending(), 0, 0.0)
        self.pause: Pause | None = None
        self._sizes = sizes
        # Someone who has it off asks what it would save.
        self._settings = replace(settings, auto_compact=True)
        self._fixed = 0
        """The tokens of a request that are not messages: the system prompt and the tools."""
        self._hosts_size = 0
        self._size = 0
        self._new_entries: list[Entry] = []
        self._host_compaction: HostCompaction | None = None
        self._has_diverged = False

    def add_entry(self, entry: Entry) -> None:
        # What a host puts back after its summary would not be new to Pageout's history.
        if not self._host_compaction or entry.kind != "context":
            self._new_entries.append(entry)

    def add_host_compaction(self, compaction: HostCompaction) -> None:
        if not self._hosts_size:
            return
        self._host_compaction = compaction
        self.result.host.compactions += 1
        # The request for the summary has no usage in the log. It costs at least a read of the cache.
        self.result.host.add(self._hosts_size, self._hosts_size * self._settings.cache_read_price)
        if compaction.seconds is not None:
            self.result.timed_compactions += 1
            self.result.seconds_waited += compaction.seconds

    def add_call(self, call: ModelCall) -> None:
        if not self.result.calls:
            self._fixed = max(call.size - tokens.total(self._new_entries), 0)
        cached = self._cached(call)
        self._grow(call)
        kept = self._kept_by_a_compaction()
        if kept is not None:
            self.result.pageout.compactions += 1
            self._size = self._fixed + kept
            self._has_diverged = True
            cached = min(cached, self._fixed)
        if not self._has_diverged:
            cached = call.read
        self.result.calls += 1
        self.result.host.add(call.size, self._bill(call, call.size, call.read))
        self.result.pageout.add(self._size, self._bill(call, self._size, cached))
        self._hosts_size, self._new_entries, self._host_compaction = call.size, [], None
        self.pause = None

    def _cached(self, call: ModelCall) -> int:
        if self._host_compaction or call.read >= self._hosts_size * _LEAST_READ_IN_A_HIT:
            return self._size if call.read else 0
        if call.read <= self._fixed:
            return call.read
        # The host changed something late in its history. As much of the end is written again.
        return max(self._size - (self._hosts_size - call.read), self._fixed)

    def _grow(self, call: ModelCall) -> None:
        if self._host_compaction:
            self._size += tokens.total(self._new_entries)
        elif self._has_diverged:
            # What the host trimmed may be something that Pageout had dropped already, so it earns nothing.
            self._size += max(call.size - self._hosts_size, 0)
        else:
            self._size = call.size

    def _kept_by_a_compaction(self) -> int | None:
        """The size of the messages if Pageout compacts before this call."""
        messages = max(self._size - self._fixed, 0)
        if messages >= self._sizes.trigger:
            return self._sizes.budget
        if is_free_to_compact(self.pause, messages, self._sizes.budget, self._settings):
            return self._sizes.budget
        compaction = self._host_compaction
        if compaction and (compaction.is_manual or not self._has_diverged):
            return min(self._sizes.budget, half_of(messages))
        return None

    def _bill(self, call: ModelCall, size: int, cached: int) -> float:
        """What is not read from the cache costs what it did in the real call."""
        for_an_hour = min(call.written_for_an_hour, call.written)
        written = (call.written - for_an_hour) * self._settings.cache_write_price + for_an_hour * _HOUR_WRITE_PRICE
        unread = call.uncached + call.written
        price = (call.uncached + written) / unread if unread else self._settings.cache_write_price
        cached = min(cached, size)
        return cached * self._settings.cache_read_price + (size - cached) * price
