"""Messages in a wire format: a JSON list, a request body, JSON Lines, or a JSON list of records of runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.logs.chain import Chain
from pageout.logs.json_lines import readable, records
from pageout.logs.log import Cursor, Log, Row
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
        cursor.offset, cursor.state, cursor.unreadable = 0, {}, 0
        chain = Chain({})
        for message in self.messages or (record.value for record in records(self.path, cursor)):
            yield from readable(cursor, self._rows_of, message, chain)
        yield chain.end()

    def _rows_of(self, message: Message, chain: Chain) -> Iterator[Row]:
        if "role" in message and not _is_message(message):
            raise BadInput("a message needs a known role and `content`")
        wire = detect([message]) if self.wire is PLAIN_TEXT and _is_message(message) else self.wire
        yield chain.add(wire.split([message]))


def logs(sample: Sample) -> Iterator[Log]:
    for messages, streamed in ((_messages(sample.document), False), (sample.records, True)):
        if valid := [message for message in messages if _is_message(message)]:
            yield WireFile(sample.path, sample.path.stem, None, detect(valid), None if streamed else messages)
            return
    for number, run in enumerate(sample.document if isinstance(sample.document, list) else (), 1):
        if messages := _messages_of_run(run):
            wire = detect(list(filter(_is_message, messages)))
            yield WireFile(sample.path, f"{sample.path.stem}-{number}", None, wire, messages)


def _messages_of_run(run: Any) -> list[Any]:
    """Each harness has a name of its own for the field that holds them."""
    fields = (value for value in run.values() if isinstance(value, list)) if isinstance(run, dict) else ()
    return next((items for items in (_messages(run), *fields) if any(map(_is_message, items))), [])


def _messages(document: Any) -> list[Any]:
    match document:
        case list():
            return document
        case {"input": str(prompt), "model": _}:
            return _messages({**document, "input": [{"role": "user", "content": prompt}]})
        case {"messages": list(messages)} | {"input": list(messages)} | {"object": "list", "data": list(messages)}:
            system = document.get("system") or document.get("instructions")
            return [{"role": "system", "content": system}, *messages] if system else messages
    return []


def _is_message(value: Any) -> bool:
    match value:
        case {"role": str(role)}:
            return role in ROLES and ("content" in value or "tool_calls" in value)
        case {"type": str(), "call_id": str()}:
            return True
    return False
