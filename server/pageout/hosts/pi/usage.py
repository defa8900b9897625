"""The usage that pi logged."""

from collections.abc import Iterator

from pageout.conversation.entry import Message
from pageout.hosts.pi.log import entries_of
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log
from pageout.logs.usage import Event, HostCompaction, events_in, model_call


def events(log: Log) -> Iterator[Event]:
    return events_in(read_objects(log.path, Cursor()), _events_of)


def _events_of(line: Message) -> Iterator[Event]:
    match line:
        case {"type": "compaction"}:
            yield HostCompaction()
        case {"message": {"model": model, "usage": used}}:
            yield model_call(model, used["input"], used["cacheRead"], used["cacheWrite"])
    yield from entries_of(line)
