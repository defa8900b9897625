"""Read messages in a wire format: a JSON list, a request body, JSON Lines, or a JSON list of a harness's runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.logs.chain import Chain
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample
from pageout.protocols import Wire
from pageout.wires import detect, likely_wire, refuse_if_in_doubt, wire_named
from pageout.wires.anthropic import PLAIN_TEXT
from pageout.wires.base import ROLES

_LEAST_CLAIMED = 0.5


@dataclass(frozen=True)
class WireFile(Log):
    host = ""
    is_truth = False
    format: str | None = None
    """The format that the user named."""
    messages: Sequence[Any] | None = field(default=None, repr=False, compare=False)
    """None for JSON Lines, which are streamed."""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        # Scripts rewrite such files in place, so they are always read from the start.
        cursor.offset = 0
        cursor.state = {}
        cursor.unreadable = 0
        chain = Chain({})
        shown = self.messages or Sample(self.path).first_lines
        wire = self._wire_of(list(filter(_is_message, shown)))
        split_next = wire.splitter()
        for message in self.messages or read_objects(self.path, cursor):
            yield from rows_or_skip(cursor, _rows_of, message, chain, wire, split_next)
        # The hashes of the lines that were read are of no use, and could give a forgotten text away.
        cursor.state = {}
        yield chain.end()

    def _wire_of(self, messages: list[Message]) -> Wire:
        """A few messages that do not fit are counted as unreadable. Raises `BadInput` if most do not."""
        wire = likely_wire(messages) if self.format is None else wire_named(self.format)
        claimed = list(filter(wire.claims, messages))
        if len(claimed) <= len(messages) * _LEAST_CLAIMED:
            return detect(messages, self.format)
        if self.format is None:
            refuse_if_in_doubt(claimed, wire)
        return wire


def _rows_of(message: Message, chain: Chain, wire: Wire, split_next: Callable[[Message], list[Entry]]) -> Iterator[Row]:
    if "role" in message and not _is_message(message):
        raise BadInput("a message needs a known role and `content`")
    if wire.claims(message):
        yield chain.add(split_next(message))
    elif _is_message(message) and wire is PLAIN_TEXT:
        yield chain.add(detect([message]).split([message]))
    else:
        raise BadInput("a message is in another format")


def logs(sample: Sample) -> Iterator[Log]:
    """The file's one conversation, or one for each run in it."""
    name = sample.path.stem
    messages = _messages_in(sample.document)
    if _has_messages(messages):
        yield WireFile(sample.path, name, messages=messages)
    elif _has_messages(sample.first_lines):
        yield WireFile(sample.path, name)
    elif isinstance(sample.document, list):
        for number, run in enumerate(sample.document, 1):
            messages = _messages_of_run(run)
            if messages:
                yield WireFile(sample.path, f"{name}-{number}", messages=messages)


def _messages_in(document: Any) -> list[Any]:
    """The messages of a list, a request body or an API's listing, with the system prompt first."""
    match document:
        case list():
            return document
        case {"input": str(prompt), "model": _}:
            return _messages_in({**document, "input": [{"role": "user", "content": prompt}]})
        case {"contents": list(contents)}:
            system = document.get("systemInstruction") or document.get("system_instruction")
            if isinstance(system, str):
                system = {"parts": [{"text": system}]}
            if isinstance(system, dict):
                return [{**system, "role": "system"}, *contents]
            return contents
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


def _has_messages(items: list[Any]) -> bool:
    return any(_is_message(item) for item in items)


def _is_message(value: Any) -> bool:
    match value:
        case {"parts": list(), "role": "model" | "user" | "system" | "tool" | "function"}:
            return True
        case {"parts": list()} if value.keys() == {"parts"}:
            return True
        case {"role": str(role)}:
            return role in ROLES and ("content" in value or "tool_calls" in value)
        case {"type": str(), "call_id": str()}:
            return True
    return False
