"""Read messages in a wire format: a JSON list, a request body, JSON Lines, or a JSON list of a harness's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.logs.chain import Chain
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample
from pageout.protocols import Wire
from pageout.wires import detect
from pageout.wires.anthropic import PLAIN_TEXT
from pageout.wires.base import ROLES


@dataclass(frozen=True)
class WireFile(Log):
    host = ""
    is_truth = False
    wire: Wire = PLAIN_TEXT
    messages: Sequence[Any] | None = field(default=None, repr=False, compare=False)
    """None for JSON Lines, which are streamed."""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        # Scripts rewrite such files in place, so they are always read from the start.
        cursor.offset = 0
        cursor.state = {}
        cursor.unreadable = 0
        chain = Chain({})
        for message in self.messages or read_objects(self.path, cursor):
            yield from rows_or_skip(cursor, self._rows_of, message, chain)
        # The hashes of the lines that were read are of no use, and could give a forgotten text away.
        cursor.state = {}
        yield chain.end()

    def _rows_of(self, message: Message, chain: Chain) -> Iterator[Row]:
        if "role" in message and not _is_message(message):
            raise BadInput("a message needs a known role and `content`")
        wire = self.wire
        if wire is PLAIN_TEXT and _is_message(message):
            wire = detect([message])
        yield chain.add(wire.split([message]))


def logs(sample: Sample) -> Iterator[Log]:
    """The file's one conversation, or one for each run in it."""
    name = sample.path.stem
    messages = _messages_in(sample.document)
    if _has_messages(messages):
        yield WireFile(sample.path, name, wire=_wire_of(messages), messages=messages)
    elif _has_messages(sample.first_lines):
        yield WireFile(sample.path, name, wire=_wire_of(sample.first_lines))
    elif isinstance(sample.document, list):
        for number, run in enumerate(sample.document, 1):
            messages = _messages_of_run(run)
            if messages:
                yield WireFile(sample.path, f"{name}-{number}", wire=_wire_of(messages), messages=messages)


def _messages_in(document: Any) -> list[Any]:
    """The messages of a list, a request body or an API's listing, with the system prompt first."""
    match document:
        case list():
            return document
        case {"input": str(prompt), "model": _}:
            return _messages_in({**document, "input": [{"role": "user", "content": prompt}]})
        case {"messages": list(messages)} | {"input": list(messages)} | {"object": "list", "data": list(messages)}:
            system = document.get("system") or document.get("instructions")
            if system:
                return [{"role": "system", "content": system}, *messages]
            return messages
    return []


def _messages_of_run(run: Any) -> list[Any]:
    """The first list of messages in a run. Each harness has a name of its own for the field that holds them."""
    messages = _messages_in(run)
    if _has_messages(messages):
        return messages
    if isinstance(run, dict):
        for value in run.values():
            if isinstance(value, list) and _has_messages(value):
                return value
    return []


def _wire_of(items: list[Any]) -> Wire:
    return detect([item for item in items if _is_message(item)])


def _has_messages(items: list[Any]) -> bool:
    return any(_is_message(item) for item in items)


def _is_message(value: Any) -> bool:
    match value:
        case {"role": str(role)}:
            return role in ROLES and ("content" in value or "tool_calls" in value)
        case {"type": str(), "call_id": str()}:
            return True
    return False
