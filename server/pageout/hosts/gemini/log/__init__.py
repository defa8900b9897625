"""Gemini CLI: one JSON document in old versions, and JSON Lines of upserts and patches in new ones."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.hosts.gemini.log.messages import entries_of, text_of
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.json_lines import chained, readable, records
from pageout.logs.log import Cursor, Log, Row
from pageout.logs.sample import Sample
from pageout.wires import content

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_CALLS_REMEMBERED = 250
_MESSAGES_REMEMBERED = 20
_PROMPTS_REMEMBERED = 100


@dataclass(frozen=True)
class GeminiLog(Log):
    host = "gemini"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        source = (record.value for record in records(self.path, cursor))
        if "_read" not in cursor.state and _is_document(document := Sample(self.path).document):
            cursor.state.clear()
            cursor.unreadable = 0
            source = (record for record in [document])
        history = _History(cursor)
        for record in source:
            yield from readable(cursor, history.rows_of, record)
        yield from history.release()
        yield Chain(cursor.state).end()


def logs(sample: Sample) -> Iterator[Log]:
    match sample.records:
        case [{"sessionId": str(session), "projectHash": _}, *_]:
            yield GeminiLog(sample.path, session, _project(sample.path))
        case _ if _is_document(sample.document):
            yield GeminiLog(sample.path, sample.document["sessionId"], _project(sample.path))


def _is_document(value: Any) -> bool:
    match value:
        case {"sessionId": str(), "projectHash": _, "messages": list()}:
            return True
    return False


def _project(path: Path) -> str | None:
    """A log names its project only by a hash. The folder above `chats` has the path."""
    for folder in path.absolute().parents[:2]:
        if folder.name == "chats":
            with suppress(OSError, UnicodeError):
                return blocks.folder((folder.parent / ".project_root").read_text(encoding="utf-8").strip())
    return None


class _History:
    """Turns records into rows, each piece of a message once.

    To compress or mask its history, Gemini CLI writes what it keeps again under new ids, and then removes the old
    ids. So messages that no model sent are held back until the record after them shows whether they are copies.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._cursor, self._state, self._chain = cursor, cursor.state, Chain(cursor.state)
        self._held: list[Message] = []

    def rows_of(self, record: Message) -> Iterator[Row]:
        match record:
            case {"$rewindTo": str(name)}:
                yield from self.release()
                yield from self._rewind(name)
            case {"$patch": {"removeIds": list(removed)}} if self._state.get("reply", ()) in removed:
                yield from self._without_copies(removed)
            case {"$patch": _}:
                yield from self.release()
            case {"$set": {"messages": list(messages)}} | {"sessionId": _, "messages": list(messages)}:
                yield from self.release()
                self._held = self._unseen(messages)
                yield from self.release()
            case {"id": str(name), "type": _}:
                self._held.append(record)
                if "model" in record:
                    self._state["reply"] = name
                    yield from self.release()

    def release(self) -> Iterator[Row]:
        held, self._held = self._held, []
        for message in held:
            yield from readable(self._cursor, self._new_rows, message)

    def _unseen(self, messages: list[Any]) -> list[Any]:
        """Of a whole history, the messages from the newest one that is known."""
        known = list(self._state.get("pieces", ()))
        seen = [at for at, message in enumerate(messages) if isinstance(message, dict) and message.get("id") in known]
        return messages[max(seen, default=0) :]

    def _new_rows(self, message: Message) -> list[Row]:
        name, entries = content.field(message, "id"), entries_of(message)
        pieces = self._state.setdefault("pieces", {})
        if name not in pieces and any(entry.kind == "user" for entry in entries):
            prompt = [name, _digest(message), self._chain.last]
            self._state["prompts"] = [*self._state.get("prompts", ()), prompt][-_PROMPTS_REMEMBERED:]
        done = pieces.setdefault(name, [])
        self._state["pieces"] = dict(list(pieces.items())[-_MESSAGES_REMEMBERED:])
        new = [entry for entry in entries if _piece(entry) not in done and self._is_due(entry)]
        done += {_piece(entry): None for entry in new}
        return [self._chain.add([entry], f"{name}/{_piece(entry)}") for entry in blocks.as_turns(new)]

    def _is_due(self, entry: Entry) -> bool:
        """A result is logged with its call, and again in the next user message."""
        waiting = self._state.setdefault("waiting", [])
        if entry.kind == "call":
            waiting[:] = [*waiting, entry.call_id][-_CALLS_REMEMBERED:]
        elif entry.kind == "result":
            if entry.call_id not in waiting:
                return False
            waiting.remove(entry.call_id)
        return True

    def _rewind(self, name: str) -> Iterator[Row]:
        prompts = self._state.get("prompts", [])
        for index, (prompt, _, before) in enumerate(prompts):
            if prompt == name:
                del prompts[index:]
                yield self._chain.rewind(before)
                return

    def _without_copies(self, removed: list[Any]) -> Iterator[Row]:
        copies = [message for message in self._held if message["id"] not in removed]
        self._held = [message for message in self._held if message["id"] in removed]
        yield from self.release()
        for message, following in pairwise(copies):
            if text_of(following.get("content")) == _AFTER_SUMMARY:
                yield self._chain.add([blocks.context(text_of(message["content"]))], message["id"])
        # A later rewind will name a prompt by its new id.
        prompts = list(self._state.get("prompts", ()))
        for message in reversed(copies):
            if prompts and message["type"] == "user" and prompts[-1][1] == _digest(message):
                prompts.pop()[0] = message["id"]
        self._state["reply"] = next((copy["id"] for copy in reversed(copies) if copy["type"] == "gemini"), "")


def _piece(entry: Entry) -> str:
    return f"{entry.kind}/{entry.call_id}"


def _digest(message: Message) -> str:
    return chained("", text_of(message.get("content")).encode(errors="surrogatepass"))
