"""OpenCode's messages, and the document that `opencode export` prints."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.formats.logs import blocks
from pageout.formats.logs.chain import Chain
from pageout.formats.logs.json_lines import readable
from pageout.formats.logs.log import Cursor, Log, Row
from pageout.formats.logs.sample import Sample

_ROLES = {"user": "user", "assistant": "assistant"}


@dataclass(frozen=True)
class OpenCodeExport(Log):
    host = "opencode"
    document: Message = field(default_factory=dict, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        chain, undone = Chain({}), first_undone(self.document["info"].get("revert"))
        cursor.unreadable = 0
        for message in self.document["messages"]:
            match message:
                case {"info": {"id": str(name)}} if name == undone:
                    break
            yield from readable(cursor, rows_of, message, chain)
        yield chain.end()


def logs(sample: Sample) -> Iterator[Log]:
    match sample.document:
        case {"info": {"id": str(session), **info}, "messages": list()}:
            yield OpenCodeExport(sample.path, session, blocks.folder(info.get("directory")), sample.document)


def first_undone(revert: Any) -> Any:
    """Undo hides the messages from this id on. OpenCode deletes them only at the next prompt."""
    return revert.get("messageID") if isinstance(revert, dict) else None


def rows_of(message: Message, chain: Chain, finished: bool = True) -> list[Row]:
    """A row for each entry, so that a message can be archived while it grows."""
    name = message["info"]["id"]
    return [chain.add([entry], f"{name}/{entry.kind}/{entry.call_id}") for _, entry in entries_of(message, finished)]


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
            found, results = found + results, []
        if entry := _entry(message["info"], part):
            found.append((index, entry))
        if part.get("type") == "tool" and (entry := _result(part)):
            results.append((index, entry))
    found += results if finished else []
    kept = {id(entry) for entry in blocks.as_turns(entry for _, entry in found)}
    return [(index, entry) for index, entry in found if id(entry) in kept]


def _is_streaming(info: Message, part: Message) -> bool:
    if part.get("type") == "tool":
        return bool(part["state"].get("status") == "pending")
    return (
        info["role"] == "assistant" and part.get("type") in ("text", "reasoning") and "end" not in part.get("time", {})
    )


def _entry(info: Message, part: Message) -> Entry | None:
    role = _ROLES[info["role"]]
    match part.get("type"):
        case "text" if not part.get("ignored"):
            by_host = info.get("summary") is True or (role == "user" and part.get("synthetic"))
            return blocks.context(part["text"]) if by_host else blocks.text(role, part["text"])
        case "reasoning" if info.get("summary") is not True:
            return blocks.thought(part["text"])
        case "tool":
            return blocks.call(part["callID"], part["tool"], part["state"].get("input"))
        case "file":
            return _file(part)
        case "subtask":
            return blocks.context(part["prompt"])
    return None


def _result(part: Message) -> Entry | None:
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
