"""The entries of one Gemini CLI message."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.hosts.gemini.log import continuation
from pageout.logs import blocks

# The log does not mark these, so each is known by its fixed wording.
_WRITTEN_BY_HOST = re.compile(
    r"System: (?:Please continue\.\s*\Z|Potential loop detected\.)"
    r"|Here is (?:a summary of changes in )?the user's editor context(?: as a JSON object|, in JSON format)\."
    r"|I ran the following shell command:\n"
)
_FILES_FOLLOW = "--- Content from referenced files ---"


def entries_of(message: Message) -> list[Entry]:
    match message.get("type"):
        case "user":
            return blocks.as_turns(_user_entries(message))
        case "gemini":
            return blocks.as_turns(_reply_entries(message))
    return []


def text_of(content: Any) -> str:
    return "".join(part.get("text", "") for part in _parts_of(content))


def _parts_of(content: Any) -> list[Message]:
    """Content as a list of parts. It is logged as a string, a part, or a list of either."""
    if not content:
        return []
    if not isinstance(content, list):
        content = [content]
    parts = []
    for part in content:
        if isinstance(part, str):
            parts.append({"text": part})
        else:
            parts.append(part)
    return parts


def _values_of(key: str, parts: list[Message]) -> list[Any]:
    return [part[key] for part in parts if key in part]


def continued_row(message: Message) -> str | None:
    """The key of the row in an earlier file that this message goes on from, if Pageout cleared the history."""
    if message.get("type") != "user":
        return None
    return continuation.key_in(text_of(message.get("content")))


def _user_entries(message: Message) -> Iterator[Entry]:
    parts = _parts_of(message["content"])
    # A hook's prompt is logged with the `displayContent` of the user's last one.
    first_text = text_of(parts[:1])
    if continuation.key_in(first_text):
        yield from continuation.entries_in(first_text)
        return
    if first_text == continuation.NOT_COMPACTED:
        return
    host_is_writing = False
    for part in parts:
        if "functionResponse" in part:
            host_is_writing = True
            yield _result(part["functionResponse"].get("id", ""), [part])
    # `displayContent` is what was typed, before commands and @ references were expanded.
    typed = text_of(message.get("displayContent"))
    if typed:
        host_is_writing = True
        yield blocks.typed(typed)
    for part in parts:
        if "inlineData" in part:
            yield _media(part["inlineData"])
            continue
        text = part.get("text", "")
        if text == typed:
            continue
        if host_is_writing or text.strip() == _FILES_FOLLOW:
            host_is_writing = True
            yield blocks.context(text)
        elif _WRITTEN_BY_HOST.match(text):
            yield blocks.context(text)
        else:
            yield blocks.text("user", text)


def _reply_entries(message: Message) -> Iterator[Entry]:
    thoughts = []
    for thought in message.get("thoughts") or ():
        thoughts.append(f"{thought.get('subject', '')}\n{thought['description']}")
    yield blocks.thought("\n\n".join(thoughts))

    parts = _parts_of(message.get("content"))
    spoken = [part for part in parts if not part.get("thought")]
    yield blocks.text("assistant", text_of(spoken))

    logged_calls = message.get("toolCalls") or []
    for call in logged_calls or _values_of("functionCall", parts):
        yield blocks.call(call["id"], call["name"], call.get("args"))
    for call in logged_calls:
        if call.get("result"):
            failed = call.get("status") in ("error", "cancelled")
            yield _result(call["id"], _parts_of(call["result"]), failed)


def _result(call_id: str, parts: list[Message], failed: bool = False) -> Entry:
    texts = []
    all_parts = list(parts)
    for answer in _answers_to(call_id, parts):
        response = answer.get("response") or {}
        if response:
            texts.append(_response_text(response))
        if "error" in response:
            failed = True
        all_parts += answer.get("parts") or ()
    texts.append(text_of(parts))
    output = "\n".join(filter(None, texts))
    media = map(_media, _values_of("inlineData", all_parts))
    return blocks.result(call_id, output, failed, media)


def _answers_to(call_id: str, parts: list[Message]) -> list[Message]:
    """A call's own function responses. After a resume, each call of a batch is given those of all of them."""
    answers = _values_of("functionResponse", parts)
    own = [answer for answer in answers if answer.get("id") == call_id]
    if own:
        return own
    return answers


def _response_text(response: Message) -> str:
    match list(response.values()):
        case [str(text)]:
            return text
    return json.dumps(response, ensure_ascii=False)


def _media(inline_data: Message) -> Entry:
    return blocks.media(inline_data["mimeType"], inline_data["data"])
