"""What the user typed in mid-turn. Older Claude Code logs have it only as an `enqueue` that a `remove` follows."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.heuristics.authorship import users_words
from pageout.logs import blocks
from pageout.logs.days import set_day
from pageout.logs.json_lines import JsonLine, hash_text
from pageout.logs.log import Row

_PROMPTS_REMEMBERED = 20
_HASH_CHARS = 12
_NOTIFICATION_OR_COMMAND = re.compile(r'\{"task_id"|/[\w:-]+(?:\s|\Z)')


class PromptQueue:
    """Follows the host's queue in a cursor's state: by offsets and hashes, since that is saved unredacted."""

    def __init__(self, path: Path, state: dict[str, Any]) -> None:
        self._path = path
        self._state = state
        self._waiting: dict[str, int] = state.setdefault("waiting", {})
        self._delivered: list[str] = state.setdefault("delivered", [])

    def rows_of(self, line: JsonLine, offset: int) -> Iterator[Row]:
        """Apply the queue operation that is logged at `offset`, and give a row if it delivers a prompt."""
        text = line.value.get("content")
        match line.value.get("operation"):
            case "enqueue" if isinstance(text, str):
                self._enqueue(text, offset)
            case "popAll":
                self._waiting.clear()
            case "remove" if self._waiting:
                digest = _hash(text) if isinstance(text, str) else self._oldest()
                enqueued_at = self._waiting.pop(digest, None)
                # Versions that give a reason also log what was delivered, as an attachment.
                if enqueued_at is not None and "reason" not in line.value:
                    yield self._deliver(line.key, digest, enqueued_at)

    def without_repeats(self, row: Message, entries: list[Entry]) -> list[Entry]:
        """Drop what was already delivered. A text comes once: as a prompt, an attachment, or by leaving the queue."""
        is_attachment = row["type"] == "attachment"
        fresh = []
        for entry in entries:
            digest = _hash(entry.text)
            if digest in self._waiting:
                del self._waiting[digest]
            elif entry.kind == "user" and not is_attachment:
                self._waiting.clear()
            if is_attachment and digest in self._delivered:
                self._delivered.remove(digest)
            else:
                fresh.append(entry)
        return fresh

    def _enqueue(self, text: str, offset: int) -> None:
        if not users_words(text) or _NOTIFICATION_OR_COMMAND.match(text):
            return
        self._waiting[_hash(text)] = offset
        if len(self._waiting) > _PROMPTS_REMEMBERED:
            del self._waiting[self._oldest()]

    def _oldest(self) -> str:
        return next(iter(self._waiting))

    def _deliver(self, key: str, digest: str, enqueued_at: int) -> Row:
        del self._delivered[:-_PROMPTS_REMEMBERED]
        self._delivered.append(digest)
        with self._path.open("rb") as file:
            file.seek(enqueued_at)
            enqueued = json.loads(file.readline())
        entry = blocks.text("user", enqueued["content"])
        set_day([entry], enqueued.get("timestamp"))
        entry.opens = self._state.get("turn") != "user"
        self._state["turn"] = "user"
        return Row(key, [entry])


def _hash(text: str) -> str:
    return hash_text(text.strip())[:_HASH_CHARS]
