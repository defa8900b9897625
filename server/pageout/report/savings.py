"""Replay a history through Pageout, and count what it would have cost with and without."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pageout import progress
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.conversation.steps import steps_of
from pageout.logs.log import Cursor, Log, Row
from pageout.session import Session
from pageout.settings import Settings
from pageout.wires import detect

# More counts than this would leave the cache before they are used.
_ENTRIES_COUNTED_AHEAD = 8_000


@dataclass
class Usage:
    """The input tokens of a session's model calls: the largest call, all calls, and their price."""

    peak: int = 0
    sent: int = 0
    bill: float = 0.0
    """In tokens at the full input price."""

    def add(self, size: int, bill: float) -> None:
        self.peak = max(self.peak, size)
        self.sent += size
        self.bill += bill


@dataclass
class Savings:
    """One session's usage if it is never compacted, and with Pageout."""

    calls: int
    compactions: int
    never: Usage
    pageout: Usage


class _Meter:
    """Adds up the usage of model calls, for a context of `size` tokens whose first `cached` are in the prompt cache."""

    def __init__(self, prices: Settings, size: int) -> None:
        self.prices = prices
        self.usage = Usage()
        self.size = size
        self.cached = 0

    def count_call(self) -> None:
        uncached = self.size - self.cached
        self.usage.add(self.size, self.cached * self.prices.cache_read_price + uncached * self.prices.cache_write_price)
        self.cached = self.size


@dataclass(frozen=True)
class _NewEntries(Log):
    """Entries to archive as they are. As messages, they would lose their authors and days."""

    host = ""
    is_truth = False
    entries: Sequence[Entry] = ()

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        yield Row("", self.entries)


def _as_logged(entries: list[Entry], logged: Sequence[Entry]) -> list[Entry]:
    """Give each entry the kind and the day that it has in its host's log."""
    originals: dict[tuple[str, str], deque[Entry]] = defaultdict(deque)
    for entry in logged:
        originals[entry.call_id, entry.text].append(entry)
    for entry in entries:
        alike = originals[entry.call_id, entry.text]
        if not alike:
            continue
        original = alike.popleft()
        entry.day = original.day
        if {entry.kind, original.kind} == {"user", "context"}:
            entry.kind = original.kind
    return entries


def replay(
    session: Session,
    messages: list[Message],
    reserve: int,
    trigger: int,
    budget: int,
    prices: Settings,
    logged: Sequence[Entry] = (),
) -> Savings:
    """Feed `messages` to `session` step by step, compacting past the trigger, and count the usage.

    The agent is assumed to take the same steps either way, and the cache never to expire. `logged` has the entries of
    the host's log that `messages` came from, if any.
    """
    wire = detect(messages)
    entries = _as_logged(wire.split(messages), logged)
    tokens.count_ahead(entries[:_ENTRIES_COUNTED_AHEAD])
    first, *steps = steps_of(entries)
    context: list[Entry] = list(first)
    first_size = reserve + tokens.total(context)
    never = _Meter(prices, first_size)
    paged = _Meter(prices, first_size)
    compactions = 0
    unarchived = list(first)

    def archive_as_logged() -> None:
        if logged:
            session.catch_up(_NewEntries(Path(), session.name, entries=unarchived))
        unarchived.clear()

    for step in steps:
        progress.report("Replaying")
        if paged.size > trigger:
            archive_as_logged()
            result = session.compact(
                wire.join(context),
                trigger_tokens=trigger,
                budget_tokens=budget,
                reserve_tokens=reserve,
                keep_view=False,
            )
            if result.status == "compacted":
                compactions += 1
                paged.cached = min(paged.cached, reserve + tokens.common_start(context, result.entries))
                context = wire.split(result.messages)
                paged.size = reserve + result.tokens_after
        context += step
        unarchived += step
        for meter in (never, paged):
            meter.count_call()
            meter.size += tokens.total(step)
    # Archive the last steps too, for the report, with a trigger that they cannot reach.
    archive_as_logged()
    out_of_reach = max(trigger, 2 * paged.size)
    session.compact(wire.join(context), trigger_tokens=out_of_reach, budget_tokens=budget)
    return Savings(len(steps), compactions, never.usage, paged.usage)
