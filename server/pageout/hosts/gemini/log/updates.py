"""Turn Gemini CLI's upserts, patches and rewinds into rows, with each piece of a message once.

The cursor's state holds:

- `pieces`: for each recent message's id, the pieces of it that have rows
- `prompts`: for each recent prompt, its id, a hash of its text, and the key of the row before it
- `waiting`: the ids of calls that have no result yet
- `reply`: the id of the model's newest reply
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.hosts.gemini.log.messages import continued_row, entries_of, text_of
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import set_day
from pageout.logs.json_lines import hash_text
from pageout.logs.log import Cursor, Row, rows_or_skip
from pageout.wires import content

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_CALLS_REMEMBERED = 250
_MESSAGES_REMEMBERED = 20
_PROMPTS_REMEMBERED = 100


class UpdateReader:
    """Gives the rows of each update in turn.

    To compress or mask its history, Gemini CLI writes what it keeps again under new ids, and then removes the old
    ids. So messages that no model sent are held back until the update after them shows whether they are copies.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor
        self._state = cursor.state
        self._chain = Chain(cursor.state)
        self._held: list[Message] = []

    def rows_of(self, update: Message) -> Iterator[Row]:
        match update:
            case {"$rewindTo": str(message_id)}:
                yield from self.release_held()
                yield from self._rewind(message_id)
            case {"$patch": {"removeIds": list(removed)}} if self._removes_newest_reply(removed):
                yield from self._skip_copies(removed)
            case {"$patch": _}:
                yield from self.release_held()
            case {"$set": {"messages": list(messages)}} | {"sessionId": _, "messages": list(messages)}:
                yield from self.release_held()
                self._held = self._from_newest_known(messages)
                yield from self.release_held()
            case {"id": str(message_id), "type": _}:
                self._held.append(update)
                if "model" in update:
                    self._state["reply"] = message_id
                    yield from self.release_held()

    def release_held(self) -> Iterator[Row]:
        """The rows of the messages that were held back."""
        held = self._held
        self._held = []
        for message in held:
            yield from rows_or_skip(self._cursor, self._new_rows, message)

    def _removes_newest_reply(self, removed: list[Any]) -> bool:
        return "reply" in self._state and self._state["reply"] in removed

    def _from_newest_known(self, history: list[Any]) -> list[Any]:
        """The end of a whole history, from the newest message that has rows."""
        known = list(self._state.get("pieces", ()))
        start = 0
        for index, message in enumerate(history):
            if isinstance(message, dict) and message.get("id") in known:
                start = index
        return history[start:]

    def _new_rows(self, message: Message) -> list[Row]:
        """A row for each piece of a message that has none yet. A message is logged again each time it grows."""
        message_id = content.field(message, "id")
        entries = entries_of(message)
        set_day(entries, message.get("timestamp"))
        pieces = self._state.setdefault("pieces", {})
        rows = []
        earlier_row = continued_row(message)
        is_first_prompt = not self._state.get("prompts") and message_id not in pieces
        if earlier_row and is_first_prompt:
            rows.append(self._chain.rewind(earlier_row))
        if message_id not in pieces and any(entry.kind == "user" for entry in entries):
            prompts = self._state.setdefault("prompts", [])
            prompts.append([message_id, _hash_of(message), self._chain.last])
            del prompts[:-_PROMPTS_REMEMBERED]
        done = pieces.setdefault(message_id, [])
        self._state["pieces"] = dict(list(pieces.items())[-_MESSAGES_REMEMBERED:])

        new_entries = []
        for entry in entries:
            if _piece_name(entry) not in done and self._track_call(entry):
                new_entries.append(entry)
        for entry in new_entries:
            if _piece_name(entry) not in done:
                done.append(_piece_name(entry))
        for entry in blocks.as_turns(new_entries):
            rows.append(self._chain.add([entry], f"{message_id}/{_piece_name(entry)}"))
        return rows

    def _track_call(self, entry: Entry) -> bool:
        """Open or close a call. False for a result that closes none: the next user message repeats each result."""
        waiting = self._state.setdefault("waiting", [])
        if entry.kind == "call":
            waiting.append(entry.call_id)
            del waiting[:-_CALLS_REMEMBERED]
        elif entry.kind == "result":
            if entry.call_id not in waiting:
                return False
            waiting.remove(entry.call_id)
        return True

    def _rewind(self, message_id: str) -> Iterator[Row]:
        prompts = self._state.get("prompts", [])
        for index, (prompt_id, _, key_before) in enumerate(prompts):
            if prompt_id == message_id:
                del prompts[index:]
                yield self._chain.rewind(key_before)
                return

    def _skip_copies(self, removed: list[Any]) -> Iterator[Row]:
        """The rows of a compression: the held messages that it removes, and of its copies only the summary."""
        copies = [message for message in self._held if message["id"] not in removed]
        self._held = [message for message in self._held if message["id"] in removed]
        yield from self.release_held()
        for message, following in pairwise(copies):
            if text_of(following.get("content")) == _AFTER_SUMMARY:
                summary = blocks.context(text_of(message["content"]))
                set_day([summary], message.get("timestamp"))
                yield self._chain.add([summary], message["id"])
        self._take_new_ids(copies)

    def _take_new_ids(self, copies: list[Message]) -> None:
        """Know the prompts and the newest reply by their copies' ids, which later updates will use."""
        unmatched = list(self._state.get("prompts", ()))
        for message in reversed(copies):
            if unmatched and message["type"] == "user":
                prompt = unmatched[-1]
                _, text_hash, _ = prompt
                if text_hash == _hash_of(message):
                    prompt[0] = message["id"]
                    unmatched.pop()
        self._state["reply"] = ""
        for message in copies:
            if message["type"] == "gemini":
                self._state["reply"] = message["id"]


def _piece_name(entry: Entry) -> str:
    return f"{entry.kind}/{entry.call_id}"


def _hash_of(message: Message) -> str:
    return hash_text(text_of(message.get("content")))
