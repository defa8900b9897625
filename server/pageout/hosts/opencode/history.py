"""Between OpenCode's messages and Anthropic's. What a compaction keeps whole goes back as the very same part."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.hosts.opencode.log.messages import entries_of
from pageout.wires.anthropic import ANTHROPIC

_INFO_FIELDS = ("role", "sessionID", "time", "agent", "model", "providerID", "modelID")


class _Origin(NamedTuple):
    """The part that an entry came from, and the `info` of its message."""

    info: Message
    part: Message


class PluginHistory:
    """OpenCode's messages as Anthropic messages to compact, and the way back."""

    def __init__(self, sent: Sequence[Message], stored: Sequence[Message]) -> None:
        """`sent` is what the model would get now, and `stored` the whole of OpenCode's own history."""
        entries = []
        self._origins: list[_Origin] = []
        for entry, origin in _entries_with_origins(sent):
            entries.append(entry)
            self._origins.append(origin)
        self.messages = ANTHROPIC.join(entries)

        self._stored_calls: dict[str, _Origin] = {}
        self._newest_info: dict[str, Message] = {}
        for message in stored:
            info = message["info"]
            self._newest_info[info["role"]] = info
            for part in message["parts"]:
                if part["type"] == "tool":
                    self._stored_calls[part["callID"]] = _Origin(info, part)

    def rebuilt(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> list[Message]:
        """OpenCode's messages for a compacted history. `sources` has each entry's index, or None if it is new."""
        messages: list[Message] = []
        calls: dict[str, tuple[Message, _Origin | None]] = {}
        open_role = None
        for entry, source in zip(entries, sources, strict=True):
            origin = self._origin_of(entry, source)
            if entry.kind == "result":
                # A call and its result are one part.
                part, origin_of_call = calls[entry.call_id]
                if entry.shortened or origin is None or origin != origin_of_call:
                    _set_result(part, entry)
                open_role = None
                continue
            if entry.role != open_role:
                info = origin.info if origin else self._newest_info.get(entry.role, {})
                messages.append(new_message({**info, "role": entry.role}, len(messages), []))
                open_role = entry.role
            part = _part_for(entry, origin)
            messages[-1]["parts"].append(part)
            calls[entry.call_id] = part, origin
        return messages

    def _origin_of(self, entry: Entry, source: int | None) -> _Origin | None:
        if source is not None:
            return self._origins[source]
        if entry.kind != "call":
            return None
        # A call that comes back from the archive needs its part's provider metadata. Some providers reuse ids.
        origin = self._stored_calls.get(entry.call_id)
        if origin and origin.part["state"].get("input") == entry.arguments:
            return origin
        return None


def new_message(like: Message, number: int, parts: list[Message]) -> Message:
    """A message of Pageout's making, with the role, agent and model of the `info` that it is like."""
    info = {field: like[field] for field in _INFO_FIELDS if field in like}
    info["id"] = f"msg_pageout_{number}"
    return {"info": info, "parts": parts}


def text_part(text: str) -> Message:
    return {"type": "text", "text": text}


def is_reminder(part: Message) -> bool:
    """Whether a part is one that OpenCode adds to the newest prompt at each request, such as that of plan mode."""
    return bool(part.get("synthetic")) and part.get("text", "").lstrip().startswith("<system-reminder>")


def without_thinking(messages: Iterable[Message]) -> list[Message]:
    """Copies of the messages without reasoning and reminders."""
    copies = []
    for message in messages:
        parts = [part for part in message["parts"] if part["type"] != "reasoning" and not is_reminder(part)]
        copies.append({**message, "parts": parts})
    return copies


def _entries_with_origins(messages: Iterable[Message]) -> Iterator[tuple[Entry, _Origin]]:
    for message in without_thinking(messages):
        # Like OpenCode, leave out a reply that failed, but not one that the user interrupted.
        error = message["info"].get("error", {}).get("name")
        if error not in (None, "MessageAbortedError"):
            continue
        for index, entry in entries_of(message):
            yield entry, _Origin(message["info"], message["parts"][index])


def _part_for(entry: Entry, origin: _Origin | None) -> Message:
    if entry.kind != "call":
        if origin and not entry.shortened:
            return origin.part
        return text_part(entry.text)
    if origin is None:
        return {"type": "tool", "callID": entry.call_id, "tool": entry.tool, "state": {"input": entry.arguments}}
    # A result's metadata is for display, and can be larger than the result. An interrupted one has its output there.
    state = origin.part["state"]
    if state["status"] != "error":
        state = {**state, "metadata": {}}
    return {**origin.part, "state": state}


def _set_result(part: Message, result: Entry) -> None:
    state = {"input": part["state"].get("input", {})}
    if result.failed:
        state.update(status="error", error=result.text)
    else:
        state.update(status="completed", output=result.text)
    state.update(metadata={}, time={"start": 0, "end": 0})
    part["state"] = state
