"""Between OpenCode's messages and Anthropic's. What a compaction keeps whole goes back as the very same part."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.hosts.opencode.log.messages import entries_of
from pageout.wires.anthropic import ANTHROPIC

_INFO = ("role", "sessionID", "time", "agent", "model", "providerID", "modelID")


class _Origin(NamedTuple):
    info: Message
    part: Message


class History:
    def __init__(self, sent: Sequence[Message], stored: Sequence[Message]) -> None:
        """`sent` is what the model would get now, and `stored` the whole of OpenCode's own history."""
        found = list(_sourced_entries(sent))
        self.messages = ANTHROPIC.join(entry for entry, _ in found)
        self._origins = [origin for _, origin in found]
        self._calls = {part["callID"]: _Origin(m["info"], part) for m in stored for part in tool_parts(m)}
        self._newest_info = {message["info"]["role"]: message["info"] for message in stored}

    def rebuilt(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> list[Message]:
        messages: list[Message] = []
        calls: dict[str, tuple[Message, _Origin | None]] = {}
        previous = None
        for entry, source in zip(entries, sources, strict=True):
            origin = self._stored_call(entry) if source is None else self._origins[source]
            if entry.kind == "result":
                part, origin_of_call = calls[entry.call_id]
                if entry.shortened or origin is None or origin != origin_of_call:
                    _answer(part, entry)
                previous = None
                continue
            if entry.role != previous:
                info = origin.info if origin else self._newest_info.get(entry.role, {})
                messages.append(new_message({**info, "role": entry.role}, len(messages), []))
            part, previous = _part(entry, origin), entry.role
            messages[-1]["parts"].append(part)
            calls[entry.call_id] = part, origin
        return messages

    def _stored_call(self, entry: Entry) -> _Origin | None:
        """A call that comes back from the archive needs its part's provider metadata. Some providers reuse ids."""
        origin = self._calls.get(entry.call_id) if entry.kind == "call" else None
        return origin if origin and origin.part["state"].get("input") == entry.arguments else None


def new_message(like: Message, number: int, parts: list[Message]) -> Message:
    info = {field: like[field] for field in _INFO if field in like}
    return {"info": {**info, "id": f"msg_pageout_{number}"}, "parts": parts}


def text_part(text: str) -> Message:
    return {"type": "text", "text": text}


def tool_parts(message: Message) -> Iterator[Message]:
    return (part for part in message["parts"] if part["type"] == "tool")


def is_reminder(part: Message) -> bool:
    """OpenCode adds these, such as the rules of plan mode, to the newest user message at each request."""
    return bool(part.get("synthetic")) and part.get("text", "").lstrip().startswith("<system-reminder>")


def without_thinking(messages: Iterable[Message]) -> list[Message]:
    return [
        {
            **message,
            "parts": [part for part in message["parts"] if part["type"] != "reasoning" and not is_reminder(part)],
        }
        for message in messages
    ]


def _sourced_entries(messages: Iterable[Message]) -> Iterator[tuple[Entry, _Origin]]:
    for message in without_thinking(messages):
        # Like OpenCode, leave out a reply that failed, but not one that the user interrupted.
        if message["info"].get("error", {}).get("name") in (None, "MessageAbortedError"):
            for index, entry in entries_of(message):
                yield entry, _Origin(message["info"], message["parts"][index])


def _part(entry: Entry, origin: _Origin | None) -> Message:
    if entry.kind != "call":
        return origin.part if origin and not entry.shortened else text_part(entry.text)
    if origin is None:
        return {"type": "tool", "callID": entry.call_id, "tool": entry.tool, "state": {"input": entry.arguments}}
    # A result's metadata is for display, and can be larger than the result. An interrupted one has its output there.
    state = origin.part["state"]
    return {**origin.part, "state": state if state["status"] == "error" else {**state, "metadata": {}}}


def _answer(part: Message, result: Entry) -> None:
    outcome = (
        {"status": "error", "error": result.text} if result.failed else {"status": "completed", "output": result.text}
    )
    part["state"] = {"input": part["state"].get("input", {}), **outcome, "metadata": {}, "time": {"start": 0, "end": 0}}
