"""The usage in a session that OpenCode exported."""

from collections.abc import Iterator

from pageout.conversation.entry import Message
from pageout.hosts.opencode.log.messages import entries_of
from pageout.logs.log import Log
from pageout.logs.sample import Sample
from pageout.logs.usage import Event, HostCompaction, events_in, model_call


def events(log: Log) -> Iterator[Event]:
    document = Sample(log.path).document or {}
    return events_in(document.get("messages", ()), _events_of)


def _events_of(message: Message) -> Iterator[Event]:
    info = message["info"]
    if info.get("summary") is True:
        yield HostCompaction()
    elif used := info.get("tokens"):
        yield model_call(info["modelID"], used["input"], used["cache"]["read"], used["cache"]["write"])
    for _, entry in entries_of(message):
        yield entry
