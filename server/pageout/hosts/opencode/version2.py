"""Between the messages of an OpenCode 2 request and those of OpenCode 1.

JSON cannot carry all that the host's objects hold, so `{"same": [message]}` and `{"same": [message, part]}` tell the
plugin to use the host's own.
"""

import json
from collections.abc import Mapping

from pageout.conversation.entry import Message
from pageout.hosts.opencode.parts import completed, failed, file_part, text_part, tool_part

SUMMARY_MARK = "pageout"
"""The key in the metadata of a summary that Pageout wrote."""
SUMMARY_OPENING = "<conversation-checkpoint>"

_MODE = "mode"


class Version2:
    NUMBER = 2

    def __init__(self, messages: list[Message], model: str, usage: Mapping[str, Message]) -> None:
        self.history: list[Message] = []
        self._model = model
        self._usage = usage
        self._starts: list[int] = []
        """Where each message of `history` begins among the host's."""
        self._standing: list[tuple[str, int]] = []
        """The subject and the place of each message that is never compacted."""
        self._calls: dict[str, Message] = {}
        for place, message in enumerate(messages):
            self._add(message, place)

    def count_in(self, sent: int) -> int:
        return sum(start < sent for start in self._starts)

    def for_host(self, view: list[Message], covered: int) -> list[Message]:
        """The view, with the newest standing message on each subject.

        The host sends each of these once, and again only after a compaction of its own.
        """
        newest = {}
        for subject, place in self._standing:
            if place < self._starts[covered - 1]:
                newest[subject] = place
        places = sorted(newest.values())
        messages: list[Message] = [{"same": [place]} for place in places if place < self._starts[0]]
        for message in view:
            messages += _host_messages(message)
        messages += [{"same": [place]} for place in places if place > self._starts[0]]
        return messages

    def _add(self, message: Message, place: int) -> None:
        subject = _standing_subject(message, place)
        if subject:
            self._standing.append((subject, place))
            return
        parts = []
        for index, item in enumerate(message["content"]):
            if item["type"] == "tool-result":
                self._add_result(item)
            else:
                parts.append(self._part(item, [place, index]))
        if message["role"] == "tool":
            return
        info = {"id": message["id"], "role": message["role"], "model": {"modelID": self._model}}
        info["tokens"] = self._usage.get(message["id"])
        self.history.append({"info": info, "parts": parts + _summary_parts(message)})
        self._starts.append(place)

    def _part(self, item: Message, same: list[int]) -> Message:
        match item:
            case {"type": "tool-call"}:
                part = tool_part(item, item["input"], {"status": "running"}) | {"call": item}
                self._calls[item["id"]] = part
                return part
            case {"type": "media", "media": {"source": {"data": str(data), "mediaType": str(media_type)}}}:
                return file_part(media_type, data) | {"same": same}
            case {"type": "media"}:
                return {"type": "file", "url": item.get("filename", "a file"), "same": same}
        return item

    def _add_result(self, result: Message) -> None:
        part = self._calls.get(result["id"])
        if part:
            part["state"].update(_outcome(result), result=result)


def _standing_subject(message: Message, place: int) -> str | None:
    """What a message that must outlast a compaction is about. A later one on the same subject replaces it."""
    if message["role"] == "tool":
        return None
    text = _opening_text(message)
    # Only what the user sent always has metadata.
    is_hosts = message["role"] == "user" and "metadata" not in message
    if is_hosts and text.startswith("<system-reminder>") and "Plan mode" in text:
        return _MODE
    if is_hosts and text.startswith("Instructions from: "):
        return text
    # Changes to the system prompt, a provider's own compaction, and what other plugins add.
    if message["role"] == "system" or "id" not in message:
        return str(place)
    return None


def _opening_text(message: Message) -> str:
    match message["content"]:
        case [{"type": "text", "text": str(text)}, *_]:
            return text
    return ""


def _summary_parts(message: Message) -> list[Message]:
    """Parts that the model never gets: the skills inside Pageout's summary, or the sign of one by the host."""
    if message["role"] != "user" or not _opening_text(message).startswith(SUMMARY_OPENING):
        return []
    ours = message.get("metadata", {}).get(SUMMARY_MARK)
    if ours is None:
        return [{"type": "compaction"}]
    return [{"type": "skill", **skill} for skill in ours["skills"]]


def _outcome(result: Message) -> Message:
    match result["result"]:
        case {"type": "content", "value": list(content)}:
            return completed(content)
        case {"type": "error", "value": {"error": {"message": str()} as error}}:
            return failed(error)
        case {"type": "error", "value": value}:
            return failed({"message": _as_text(value)})
    return completed([text_part(_as_text(result["result"]["value"]))])


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _host_messages(message: Message) -> list[Message]:
    """A message of the view, and one for each of its results."""
    content = []
    results = []
    for part in message["parts"]:
        if "same" in part:
            content.append({"same": part["same"]})
        elif part["type"] != "tool":
            content.append(part)
        else:
            call, result = _call_and_result(part)
            content.append(call)
            if result.get("providerExecuted"):
                content.append(result)
            else:
                results.append({"role": "tool", "content": [result]})
    return [{"id": message["info"]["id"], "role": message["info"]["role"], "content": content}, *results]


def _call_and_result(part: Message) -> tuple[Message, Message]:
    state = part["state"]
    names = {"id": part["callID"], "name": part["tool"]}
    plain_call = {"type": "tool-call", **names, "input": state["input"]}
    call = part.get("call", {}) | plain_call
    original = state.get("result")
    if original and _outcome(original).items() <= state.items():
        return call, original
    if call.get("providerExecuted"):
        # A provider takes back only its own results, so a shortened one goes as an ordinary tool's.
        call = plain_call
    if state["status"] == "completed":
        outcome = {"type": "text", "value": state["output"]}
    else:
        outcome = {"type": "error", "value": state.get("error", "The call was interrupted.")}
    return call, {"type": "tool-result", **names, "result": outcome}
