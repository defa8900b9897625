"""Hermes's messages: OpenAI Chat, with fields of its own that a compaction makes stale."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pageout.archive.catch_up import FOLLOWS_LOG
from pageout.conversation.entry import Message
from pageout.hosts import between_steps
from pageout.hosts.archiving import is_archived, was_removed
from pageout.hosts.hermes.log import HermesLog
from pageout.hosts.hermes.log.copies import RECALLED_OPENING
from pageout.session import Session
from pageout.wires.content import without_keys
from pageout.wires.openai_chat import OPENAI_CHAT

# Hermes would not save a message with the first to a new session, and sends the second in place of a reply's calls.
_STALE_FIELDS = ("_db_persisted", "anthropic_content_blocks")
# Hermes sends these in place of `content`.
_COPIES_OF_CONTENT = ("api_content", "codex_message_items")
_NEVER = sys.maxsize


def archive_turn(session: Session, log: HermesLog | None, messages: Sequence[Message]) -> None:
    # Only the rows of a log can be told from those that were forgotten.
    would_bring_back = was_removed(session) and not (log and session.recall(FOLLOWS_LOG))
    if is_archived(session, log) and not would_bring_back:
        archive(session, log, messages)


def archive(session: Session, log: HermesLog | None, messages: Sequence[Message]) -> None:
    """A program that uses Hermes as a library may give it no database. Then the messages are all there is."""
    if log:
        session.catch_up(log)
    elif messages:
        session.compact(list(messages), trigger_tokens=_NEVER, keep_view=False, format=OPENAI_CHAT.name)


def compact(session: Session, log: HermesLog | None, payload: Mapping[str, Any]) -> dict[str, Any]:
    """A reply with `messages` replaces the history."""
    given = payload["messages"]
    if log:
        session.catch_up(replace(log, prompt=_closing_prompt(given)))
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
        messages.insert(first_turn + 1, {"role": "user", "content": f"{RECALLED_OPENING}\n{quoted}\n</hook_context>"})
    return {**reply, "messages": messages}


def _closing_prompt(messages: Sequence[Message]) -> Message | None:
    match messages:
        case [*_, {"role": "user", "content": content, **fields}] if not fields.get("_db_persisted"):
            return {"role": "user", "content": content}
    return None


def _without_stale_fields(message: Message, contents_before: Sequence[Any]) -> Message:
    stale = list(_STALE_FIELDS)
    if message.get("content") not in contents_before:
        stale += _COPIES_OF_CONTENT
    match message.get("reasoning_details"):
        # Claude's thinking is signed for the history before it.
        case [{"type": "thinking" | "redacted_thinking"}, *_]:
            stale.append("reasoning_details")
    return without_keys(message, *stale)
