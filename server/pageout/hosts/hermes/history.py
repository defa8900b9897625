"""Hermes's messages: OpenAI Chat, with fields of its own that a compaction makes stale."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts import between_steps
from pageout.session import Session
from pageout.wires.content import without_keys
from pageout.wires.openai_chat import OPENAI_CHAT

# Hermes would not save a message with the first to a new session, and sends the second in place of a reply's calls.
_STALE_FIELDS = ("_db_persisted", "anthropic_content_blocks")
# Hermes sends these in place of `content`.
_COPIES_OF_CONTENT = ("api_content", "codex_message_items")
_NEVER = sys.maxsize


def archive(session: Session, messages: Sequence[Message]) -> None:
    if messages:
        session.compact(list(messages), trigger_tokens=_NEVER, keep_view=False, format=OPENAI_CHAT.name)


def compact(session: Session, payload: Mapping[str, Any]) -> dict[str, Any]:
    """A reply with `messages` replaces the history."""
    given = payload["messages"]
    result = between_steps.compact(session, given, payload, OPENAI_CHAT.name)
    reply = between_steps.reply_for(session, result, payload)
    if result.status != "compacted":
        return reply
    contents = [message.get("content") for message in given]
    messages = [_without_stale_fields(message, contents) for message in result.messages]
    recalled = payload.get("memory_context", "").strip()
    if recalled:
        # What a memory provider wants to outlast the compaction. The tag marks it as the host's text.
        quoted = recalled.replace("</hook_context", "&lt;/hook_context")
        first_turn = next(index for index, message in enumerate(messages) if message["role"] != "system")
        messages.insert(first_turn + 1, {"role": "user", "content": f"<hook_context>\n{quoted}\n</hook_context>"})
    return {**reply, "messages": messages}


def _without_stale_fields(message: Message, contents_before: Sequence[Any]) -> Message:
    stale = list(_STALE_FIELDS)
    if message.get("content") not in contents_before:
        stale += _COPIES_OF_CONTENT
    match message.get("reasoning_details"):
        # Claude's thinking is signed for the history before it.
        case [{"type": "thinking" | "redacted_thinking"}, *_]:
            stale.append("reasoning_details")
    return without_keys(message, *stale)
