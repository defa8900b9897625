"""What the user typed in mid-turn. Older Claude Code logs have it only as an `enqueue` that a `remove` follows."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.heuristics.authorship import users_words
from pageout.hosts.claude_code.log.entries import is_prompt
from pageout.logs import blocks
from pageout.logs.json_lines import Record, chained
from pageout.logs.log import Row

_REMEMBERED = 20
_NOT_WORDS = ('{"task_id"', "/")


class Queue:
    """Holds offsets and hashes, never text, since its state is saved unredacted."""

    def __init__(self, path: Path, state: dict[str, Any]) -> None:
        self._path = path
        self._state = state
        self._waiting: dict[str, int] = state.setdefault("waiting", {})
        self._delivered: list[str] = state.setdefault("delivered", [])

    def rows_of(self, record: Record, offset: int) -> Iterator[Row]:
        operation, text = record.value.get("operation"), record.value.get("content")
        if operation == "enqueue" and isinstance(text, str) and users_words(text) and not text.startswith(_NOT_WORDS):
            self._waiting[_digest(text)] = offset
            if len(self._waiting) > _REMEMBERED:
                del self._waiting[next(iter(self._waiting))]
        elif operation == "popAll":
            self._waiting.clear()
        elif operation == "remove" and self._waiting:
            digest = _digest(text) if isinstance(text, str) else next(iter(self._waiting))
            start = self._waiting.pop(digest, None)
            # Versions that give a reason also log what was delivered, as an attachment.
            if start is not None and "reason" not in record.value:
                yield self._deliver(record.key, digest, start)

    def _deliver(self, key: str, digest: str, start: int) -> Row:
        self._delivered[:] = [*self._delivered[-_REMEMBERED:], digest]
        with self._path.open("rb") as file:
            file.seek(start)
            entry = blocks.text("user", json.loads(file.readline())["content"])
        entry.opens, self._state["turn"] = self._state.get("turn") != "user", "user"
        return Row(key, [entry])

    def without_repeats(self, row: Message, entries: list[Entry]) -> list[Entry]:
        """A queued text reaches the model once: as a prompt, as an attachment, or by leaving the queue."""
        if row["type"] != "attachment" and not is_prompt(row):
            return entries
        fresh = []
        for entry in entries:
            digest = _digest(entry.text)
            if self._waiting.pop(digest, None) is None and entry.kind == "user" and row["type"] == "user":
                self._waiting.clear()
            if row["type"] == "attachment" and digest in self._delivered:
                self._delivered.remove(digest)
            else:
                fresh.append(entry)
        return fresh


def _digest(text: str) -> str:
    return chained("", text.strip().encode(errors="surrogatepass"))[:12]
