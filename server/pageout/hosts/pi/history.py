"""Between pi's messages and Anthropic's. What a compaction keeps whole goes back as the very same part."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.hosts.pi.log import content_entries, message_entries
from pageout.logs import blocks
from pageout.wires.anthropic import ANTHROPIC

Content = list[Message]
"""The parts of one of pi's messages."""

_UNSENT_REPLIES = ("error", "aborted")


class _Origin(NamedTuple):
    """An entry, the id of its line in pi's log, and what it is there."""

    entry: Entry
    line: str
    parts: Content
    reasoning: Content
    """The thinking that its provider wants back with it."""


class PiHistory:
    """What pi sends to the model as Anthropic messages to compact, and the way back."""

    def __init__(self, context: Iterable[Message], branch: Iterable[Message]) -> None:
        self._live: list[_Origin] = []
        for line in context:
            for message in line["messages"]:
                self._live += _origins(line["id"], message)
        self._logged: list[_Origin] = []
        for line in branch:
            if line["type"] == "message":
                self._logged += _origins(line["id"], line["message"])
        self.messages = ANTHROPIC.join(blocks.as_turns(origin.entry for origin in self._live))
        self.unplaced: list[str] = []
        """Texts that `contents` found no line for."""

    def contents(self, kept: Iterable[tuple[Entry, int | None]]) -> dict[str, Content]:
        """The new content of each line that stays, by its id."""
        contents: dict[str, Content] = {}
        calls: dict[str, _Origin] = {}
        for entry, source in kept:
            origin = self._in_log(entry, calls) if source is None else self._live[source]
            if origin is None:
                self.unplaced.append(entry.readable())
                continue
            if entry.kind == "call":
                calls[entry.call_id] = origin
            content = contents.setdefault(origin.line, [])
            content += [part for part in origin.reasoning if part not in content]
            content += _parts_for(entry, origin)
        return contents

    def _in_log(self, entry: Entry, calls: dict[str, _Origin]) -> _Origin | None:
        """Where pi has an entry that came back from the archive. Some providers reuse call ids."""
        if entry.kind == "result" and entry.call_id in calls:
            return _result_of(calls[entry.call_id], self._logged)
        for origin in reversed(self._logged):
            if _is_same(entry, origin.entry):
                return origin
        return None


def content_of(message: Message) -> Content:
    content: Content = blocks.as_list(message.get("content") or [])
    return content


def _is_same(entry: Entry, logged: Entry) -> bool:
    if entry.kind == "call":
        return (entry.call_id, entry.arguments) == (logged.call_id, logged.arguments)
    return entry.kind == "other" and entry.block == logged.block


def _result_of(call: _Origin, logged: Sequence[_Origin]) -> _Origin | None:
    is_after_call = False
    for origin in logged:
        is_after_call |= origin.line == call.line
        if is_after_call and origin.entry.kind == "result" and origin.entry.call_id == call.entry.call_id:
            return origin
    return None


def _parts_for(entry: Entry, origin: _Origin) -> Content:
    if entry.kind == "call":
        return [{**origin.parts[0], "arguments": entry.arguments}]
    if entry.shortened or entry.text != origin.entry.text:
        return [_text_part(entry.text)]
    return origin.parts


def _origins(line: str, message: Message) -> Iterator[_Origin]:
    """One for each entry of a message that pi sends."""
    match message["role"]:
        case "toolResult":
            [result] = message_entries({**message, "content": content_of(message)})
            yield _Origin(result, line, content_of(message), [])
        case "compactionSummary" | "branchSummary":
            yield from _part_origins(line, "context", {"content": message["summary"]})
        case "bashExecution":
            for entry in message_entries(message):
                yield _Origin(entry, line, [_text_part(entry.text)], [])
        case "custom":
            yield from _part_origins(line, "context", message)
        case "user" | "assistant" as role if message.get("stopReason") not in _UNSENT_REPLIES:
            yield from _part_origins(line, role, message)


def _part_origins(line: str, author: str, message: Message) -> Iterator[_Origin]:
    reasoning: Content = []
    for part in content_of(message):
        if part["type"] != "thinking":
            for entry in blocks.as_turns(content_entries(author, [part])):
                yield _Origin(entry, line, [part], reasoning)
        elif not _is_claudes(message):
            reasoning = [*reasoning, part]


def _is_claudes(reply: Message) -> bool:
    """Claude's thinking is signed for the history before it, so it must go. Others refuse a call without theirs."""
    return reply.get("api") == "anthropic-messages" or "claude" in reply.get("model", "")


def _text_part(text: str) -> Message:
    return {"type": "text", "text": text}
