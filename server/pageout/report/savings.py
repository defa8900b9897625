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
    peak: int = 0
    sent: int = 0
    bill: float = 0.0
    """In tokens at the full input price."""


@dataclass
class Savings:
    calls: int
    compactions: int
    never: Usage
    pageout: Usage


class _Meter:
    def __init__(self, settings: Settings, size: int) -> None:
        self.settings, self.usage, self.size, self.cached = settings, Usage(), size, 0

    def call(self) -> None:
        usage, settings = self.usage, self.settings
        usage.peak, usage.sent = max(usage.peak, self.size), usage.sent + self.size
        usage.bill += self.cached * settings.cache_read_price + (self.size - self.cached) * settings.cache_write_price
        self.cached = self.size


def replay(
    session: Session, messages: list[Message], reserve: int, trigger: int, budget: int, prices: Settings
) -> Savings:
    """The agent is assumed to take the same steps either way, and the cache never to expire."""
    wire = detect(messages)
    first, *steps = steps_of(wire.split(messages))
    context: list[Entry] = list(first)
    never, paged = (_Meter(prices, reserve + tokens.total(context)) for _ in range(2))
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
                context, paged.size = wire.split(result.messages), reserve + result.tokens_after
        context += step
        for meter in (never, paged):
            meter.call()
            meter.size += tokens.total(step)
    session.compact(wire.join(context), trigger_tokens=max(trigger, 2 * paged.size), budget_tokens=budget)
    return Savings(len(steps), compactions, never.usage, paged.usage)
