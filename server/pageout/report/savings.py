"""Replay a history through Pageout, and count what it would have cost with and without."""

from dataclasses import dataclass

from pageout import progress
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.conversation.steps import steps_of
from pageout.session import Session
from pageout.settings import Settings
from pageout.wires import detect


@dataclass
class Usage:
    """The input tokens of a session's model calls: the largest call, all calls, and their price."""

    peak: int = 0
    sent: int = 0
    bill: float = 0.0
    """In tokens at the full input price."""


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
        self.usage.peak = max(self.usage.peak, self.size)
        self.usage.sent += self.size
        self.usage.bill += self.cached * self.prices.cache_read_price + uncached * self.prices.cache_write_price
        self.cached = self.size


def replay(
    session: Session, messages: list[Message], reserve: int, trigger: int, budget: int, prices: Settings
) -> Savings:
    """Feed `messages` to `session` step by step, compacting past the trigger, and count the usage.

    The agent is assumed to take the same steps either way, and the cache never to expire.
    """
    wire = detect(messages)
    first, *steps = steps_of(wire.split(messages))
    context: list[Entry] = list(first)
    first_size = reserve + tokens.total(context)
    never = _Meter(prices, first_size)
    paged = _Meter(prices, first_size)
    compactions = 0
    for step in steps:
        progress.report("Replaying")
        if paged.size > trigger:
            result = session.compact(
                wire.join(context), trigger_tokens=trigger, budget_tokens=budget, reserve_tokens=reserve
            )
            if result.status == "compacted":
                compactions += 1
                paged.cached = min(paged.cached, reserve + tokens.common_start(context, result.entries))
                context = wire.split(result.messages)
                paged.size = reserve + result.tokens_after
        context += step
        for meter in (never, paged):
            meter.count_call()
            meter.size += tokens.total(step)
    # Archive the last steps too, for the report, with a trigger that they cannot reach.
    out_of_reach = max(trigger, 2 * paged.size)
    session.compact(wire.join(context), trigger_tokens=out_of_reach, budget_tokens=budget)
    return Savings(len(steps), compactions, never.usage, paged.usage)
