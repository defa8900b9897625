"""The entries of one Gemini CLI message."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.logs import blocks

_BY_HOST = re.compile(
    r"System: |Here is (?:a summary of changes in )?the user's editor context|I ran the following shell"
)
_FILES_FOLLOW = "--- Content from referenced files ---"


def parts_of(content: Any) -> list[Message]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def text_of(content: Any) -> str:
    return "".join(part.get("text", "") for part in parts_of(content))


def entries_of(message: Message) -> list[Entry]:
    match message.get("type"):
        case "user":
            return blocks.as_turns(_prompt(message))
        case "gemini":
            return blocks.as_turns(_reply(message))
    return []


def _prompt(message: Message) -> Iterator[Entry]:
    parts = parts_of(message["content"])
    yield from (_result(part["functionResponse"].get("id", ""), [part]) for part in parts if "functionResponse" in part)
    # `displayContent` is what was typed, before commands and @ references were expanded.
    if typed := text_of(message.get("displayContent")):
        yield blocks.text("user", typed)
    by_host = bool(typed) or any("functionResponse" in part for part in parts)
    for part in parts:
        if "inlineData" in part:
            yield _media(part)
        elif (text := part.get("text", "")) != typed:
            by_host = by_host or text.strip() == _FILES_FOLLOW
            yield blocks.context(text) if by_host or _BY_HOST.match(text) else blocks.text("user", text)


def _reply(message: Message) -> Iterator[Entry]:
    parts, calls = parts_of(message.get("content")), message.get("toolCalls") or []
    thoughts = [f"{thought.get('subject', '')}\n{thought['description']}" for thought in message.get("thoughts") or ()]
    yield blocks.thought("\n\n".join(thoughts))
    yield blocks.text("assistant", text_of([part for part in parts if not part.get("thought")]))
    for call in calls or [part["functionCall"] for part in parts if "functionCall" in part]:
        yield blocks.call(call["id"], call["name"], call.get("args"))
    for call in calls:
        if call.get("result"):
            yield _result(call["id"], parts_of(call["result"]), call.get("status") in ("error", "cancelled"))


def _result(call_id: str, parts: list[Message], failed: bool = False) -> Entry:
    # After a resume, each call of a batch is given the responses to all of them.
    answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
    own = [answer for answer in answers if answer.get("id") == call_id] or answers
    responses = [answer.get("response") or {} for answer in own]
    output = "\n".join(filter(None, [*map(_output, responses), text_of(parts)]))
    attached = [*parts, *(part for answer in own for part in answer.get("parts") or ())]
    media = [_media(part) for part in attached if "inlineData" in part]
    return blocks.result(call_id, output, failed or any("error" in response for response in responses), media)


def _output(response: Message) -> str:
    match list(response.values()):
        case [str(text)]:
            return text
    return json.dumps(response, ensure_ascii=False) if response else ""


def _media(part: Message) -> Entry:
    return blocks.media(part["inlineData"]["mimeType"], part["inlineData"]["data"])
