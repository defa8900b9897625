"""The usage that Gemini CLI logged."""

from collections.abc import Iterator
from itertools import groupby

from pageout.conversation.entry import Message
from pageout.hosts.gemini.log.messages import entries_of
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log
from pageout.logs.sample import Sample
from pageout.logs.usage import Event, events_in, model_call


def events(log: Log) -> Iterator[Event]:
    return events_in(_last_versions(log), _events_of)


def _last_versions(log: Log) -> Iterator[Message]:
    document = Sample(log.path).document or {}
    messages = document.get("messages") or read_objects(log.path, Cursor())
    with_ids = (message for message in messages if isinstance(message, dict) and "id" in message)
    for _, versions in groupby(with_ids, key=lambda message: message["id"]):
        *_, message = versions
        yield message


def _events_of(message: Message) -> Iterator[Event]:
    if used := message.get("tokens"):
        read = used.get("cached") or 0
        yield model_call(message["model"], used["input"] - read, read)
    for entry in entries_of(message):
        is_repeated_result = entry.kind == "result" and message["type"] != "gemini"
        if not is_repeated_result:
            yield entry
