"""Rows that name the row before them, so that a log that was rewritten starts a branch where it first differs."""

import json
from collections.abc import Sequence
from typing import Any

from pageout.conversation.entry import Entry
from pageout.conversation.kept_out import without_forgotten
from pageout.logs.json_lines import next_hash
from pageout.logs.log import START, Row
from pageout.wires.fields import media_parts


class Chain:
    """Makes rows in order, and keeps the key of the newest in a cursor's state."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    @property
    def last(self) -> str:
        return str(self._state.get("last", START))

    def add(self, entries: Sequence[Entry], name: str = "") -> Row:
        """The next row. Its key stands for the host's `name` for it, or else its content, and for all before it."""
        identity = name
        if not identity:
            identity = without_forgotten(json.dumps([_identity(entry) for entry in entries], sort_keys=True))
        key = next_hash(self.last, identity.encode(errors="surrogatepass"))
        row = Row(key, entries, after=self.last)
        self._state["last"] = key
        return row

    def rewind(self, key: str) -> Row:
        """The row that takes the conversation back to `key`."""
        self._state["last"] = key
        return Row("", after=key)

    def end(self) -> Row:
        """The row that makes this the current branch, even when every row of it was archived before."""
        return self.rewind(self.last)


def _identity(entry: Entry) -> list[Any]:
    """What an entry says, the same however a client wrote it: as a string or a list, with or without cache marks."""
    return [entry.role, entry.text, entry.call_id, entry.arguments, media_parts(entry)]
