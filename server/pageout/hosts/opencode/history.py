"""Between OpenCode's messages and Anthropic's. What a compaction keeps whole goes back as the very same part."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pageout.archive.views.recipe import Kept
from pageout.conversation.entry import Entry, Message
from pageout.hosts.opencode.log.messages import entries_of
from pageout.hosts.opencode.parts import is_reminder, text_part
from pageout.wires.anthropic import ANTHROPIC
from pageout.wires.content import without_keys

_INFO_FIELDS = ("role", "sessionID", "time", "agent", "model", "providerID", "modelID", "editorContext")


class _Origin(NamedTuple):
    """The part that an entry came from, and the `info` and place of its message."""

    info: Message
    part: Message
    message: int


class PluginHistory:
    """OpenCode's messages as Anthropic messages to compact, and the way back."""

    def __init__(self, stored: Sequence[Message]) -> None:
        self._stored = stored
        self.entries: list[Entry] = []
        self._origins: list[_Origin] = []
        for entry, origin in _entries_with_origins(stored):
            self.entries.append(entry)
            self._origins.append(origin)
        self.messages = ANTHROPIC.join(self.entries)

    def end_of_turn(self, least: int, most: int) -> tuple[int, int]:
        """How many messages, and entries, hold the first `least` entries and up to `most` before the model speaks."""
        end = least
        while end < len(self.entries):
            is_same_message = self._origins[end].message == self._origins[end - 1].message
            if not is_same_message and (end >= most or self.entries[end].by_model):
                break
            end += 1
        return self._origins[end - 1].message + 1, end

    def rebuilt(self, kept: Iterable[Kept], covered: int) -> list[Message]:
        """OpenCode's messages for what replaces its first `covered`. Later ones have no say, so it never changes."""
        newest_info = {message["info"]["role"]: message["info"] for message in self._stored[:covered]}
        stored_calls = {one.part.get("callID"): one for one in self._origins if one.message < covered}
        messages: list[Message] = []
        calls: dict[str, tuple[Message, _Origin | None]] = {}
        open_role = None
        for entry, source in kept:
            origin = _origin_of_call(entry, stored_calls) if source is None else self._origins[source]
            if entry.kind == "result":
                # A call and its result are one part.
                part, origin_of_call = calls[entry.call_id]
                if entry.shortened or origin is None or origin != origin_of_call:
                    _set_result(part, entry)
                open_role = None
                continue
            if entry.role != open_role:
                info = origin.info if origin else newest_info.get(entry.role, {})
                messages.append(new_message({**info, "role": entry.role}, len(messages), []))
                open_role = entry.role
            part = _part_for(entry, origin)
            messages[-1]["parts"].append(part)
            calls[entry.call_id] = part, origin
        return messages


def _origin_of_call(entry: Entry, stored_calls: Mapping[str | None, _Origin]) -> _Origin | None:
    """A call that comes back from the archive needs its part's provider metadata. Some providers reuse ids."""
    origin = stored_calls.get(entry.call_id)
    if entry.kind == "call" and origin and origin.part["state"].get("input") == entry.arguments:
        return origin
    return None


def new_message(like: Message, number: int, parts: list[Message]) -> Message:
    """A message of Pageout's making, with the role, agent and model of the `info` that it is like."""
    info = {field: like[field] for field in _INFO_FIELDS if field in like}
    info["id"] = f"msg_pageout_{number}"
    return {"info": info, "parts": parts}


def _without_thinking(messages: Iterable[Message]) -> list[Message]:
    """Copies of the messages without reasoning and reminders."""
    copies = []
    for message in messages:
        parts = [part for part in message["parts"] if part["type"] != "reasoning" and not is_reminder(part)]
        copies.append({**message, "parts": parts})
    return copies


def _entries_with_origins(messages: Iterable[Message]) -> Iterator[tuple[Entry, _Origin]]:
    for place, message in enumerate(_without_thinking(messages)):
        # Like OpenCode, leave out a reply that failed, but not one that the user interrupted.
        error = message["info"].get("error", {}).get("name")
        if error not in (None, "MessageAbortedError"):
            continue
        for index, entry in entries_of(message):
            yield entry, _Origin(message["info"], message["parts"][index], place)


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
    if "compacted" in state.get("time", {}):
        # OpenCode clears old results of the history that it stores, which is not the one that the model gets.
        state = {**state, "time": without_keys(state["time"], "compacted")}
    return {**origin.part, "state": state}


def _set_result(part: Message, result: Entry) -> None:
    state = {"input": part["state"].get("input", {})}
    if result.failed:
        state.update(status="error", error=result.text)
    else:
        state.update(status="completed", output=result.text)
    state.update(metadata={}, time={"start": 0, "end": 0})
    part["state"] = state
