"""The entries of one OpenCode message."""

from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.heuristics.actions import own_tool
from pageout.hosts.opencode.product import SESSION_MARK
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.log import Row

_ROLES = {"user": "user", "assistant": "assistant"}


def first_undone(revert: Any) -> Any:
    """The id of the first message that an undo hides. OpenCode deletes them only at the next prompt."""
    if isinstance(revert, dict):
        return revert.get("messageID")
    return None


def rows_of(message: Message, chain: Chain, finished: bool = True) -> list[Row]:
    """A row for each entry, so that a message can be archived while it grows."""
    message_id = message["info"]["id"]
    rows = []
    entries = [entry for _, entry in entries_of(message, finished)]
    match message["info"]:
        case {"time": {"created": created}}:
            set_day(entries, created)
    for entry in entries:
        rows.append(chain.add([entry], f"{message_id}/{entry.kind}/{entry.call_id}"))
    return rows


def entries_of(message: Message, finished: bool = True) -> list[tuple[int, Entry]]:
    """The entries of one `{info, parts}`, each with the index of its part. A step's results follow all its calls.

    Of a message that is not finished, only the beginning that can no longer change.
    """
    found: list[tuple[int, Entry]] = []
    results: list[tuple[int, Entry]] = []
    for index, part in enumerate(message["parts"]):
        if not finished and _is_streaming(message["info"], part):
            break
        if part.get("type") == "step-start":
            found += results
            results = []
        entry = _entry(message["info"], part)
        if entry and not blocks.is_blank(entry):
            found.append((index, entry))
        result = _result(part)
        if result:
            results.append((index, result))
    if finished:
        found += results
    blocks.mark_turns([entry for _, entry in found])
    return found


def _is_streaming(info: Message, part: Message) -> bool:
    if part.get("type") == "tool":
        return bool(part["state"].get("status") == "pending")
    is_models_text = info["role"] == "assistant" and part.get("type") in ("text", "reasoning")
    return is_models_text and "end" not in part.get("time", {})


def _entry(info: Message, part: Message) -> Entry | None:
    role = _ROLES[info["role"]]
    is_summary = info.get("summary") is True
    match part.get("type"):
        case "text" if not part.get("ignored"):
            added_by_host = role == "user" and part.get("synthetic")
            if is_summary or added_by_host:
                return blocks.context(part["text"])
            if role == "user":
                return blocks.typed(part["text"])
            return blocks.text(role, part["text"])
        case "reasoning" if not is_summary:
            return blocks.thought(part["text"])
        case "tool":
            return blocks.call(part["callID"], part["tool"], _arguments(part))
        case "file":
            return _file(part)
        case "subtask":
            return blocks.context(part["prompt"])
    return None


def _arguments(part: Message) -> Any:
    """A call's arguments as the model wrote them, without the one that the plugin added."""
    match part["state"].get("input"):
        case {"session": str(name), **others} if name.startswith(SESSION_MARK) and own_tool(part["tool"]):
            return others
        case arguments:
            return arguments


def _result(part: Message) -> Entry | None:
    if part.get("type") != "tool":
        return None
    state = part["state"]
    match state.get("status"):
        case "completed":
            return blocks.result(part["callID"], state["output"], media=map(_file, state.get("attachments") or ()))
        case "error":
            return blocks.result(part["callID"], state["error"], failed=True)
    return None


def _file(part: Message) -> Entry:
    prefix, embedded, data = part["url"].partition(";base64,")
    if embedded and prefix.startswith("data:"):
        return blocks.media(part["mime"], data)
    # The content of a text file is in a synthetic part beside this one.
    return blocks.context(f"(attached {part.get('filename') or part['url']})")
