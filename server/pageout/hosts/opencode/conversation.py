"""The messages that the plugin sends, in either version's form."""

from collections.abc import Mapping
from typing import Any, Protocol

from pageout.conversation.entry import Message
from pageout.hosts.opencode.parts import is_reminder, text_part
from pageout.hosts.opencode.version2 import Version2


class Conversation(Protocol):
    history: list[Message]
    """In the form of OpenCode 1."""

    def count_in(self, sent: int) -> int:
        """How many messages of `history` the first `sent` of the plugin's make."""

    def for_host(self, view: list[Message], covered: int) -> list[Message]:
        """What the plugin puts in place of the first `covered` of `history`: the view, and what the host needs kept."""


def conversation_in(payload: Mapping[str, Any]) -> Conversation:
    if payload.get("version") == Version2.NUMBER:
        return Version2(payload["messages"], payload["model"], payload["usage"])
    return Version1(payload["messages"])


class Version1:
    def __init__(self, messages: list[Message]) -> None:
        self.history = messages

    def count_in(self, sent: int) -> int:
        return sent

    def for_host(self, view: list[Message], covered: int) -> list[Message]:
        """The view, with the reminders that OpenCode added to the last request that it replaces."""
        messages = list(view)
        asked = _last_user_message(self.history[:covered])
        target = _last_user_message(messages)
        if asked is None or target is None:
            return messages
        reminders = [text_part(part["text"]) for part in self.history[asked]["parts"] if is_reminder(part)]
        messages[target] = {**messages[target], "parts": messages[target]["parts"] + reminders}
        return messages


def _last_user_message(messages: list[Message]) -> int | None:
    for index in reversed(range(len(messages))):
        if messages[index]["info"]["role"] == "user":
            return index
    return None
