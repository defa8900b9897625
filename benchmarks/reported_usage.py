"""Each model call in a host's log: the size that the provider reported, and Pageout's estimate of the same history."""

from typing import NamedTuple

from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.hosts.usage import usage_events
from pageout.logs.log import Log
from pageout.logs.usage import HostCompaction, ModelCall

# A request below this share of the one before has lost history, whether or not the log says so.
SHRUNK_SHARE = 0.9


class Call(NamedTuple):
    model: str
    reported: int
    estimated: int


def contexts(log: Log) -> list[list[Call]]:
    """Runs of calls to one model in which the history only grew."""
    found: list[list[Call]] = [[]]
    estimated = 0
    for event in usage_events(log):
        if isinstance(event, Entry):
            estimated += tokens.cost(event)
        elif isinstance(event, HostCompaction):
            found.append([])
        elif isinstance(event, ModelCall) and event.size:
            if found[-1] and not _continues(found[-1][-1], event):
                found.append([])
            found[-1].append(Call(event.model, event.size, estimated))
    return [calls for calls in found if calls]


def _continues(last: Call, call: ModelCall) -> bool:
    return call.model == last.model and call.size >= SHRUNK_SHARE * last.reported
