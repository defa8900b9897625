"""Rows that name the row before them, so that a log that was rewritten starts a branch where it first differs."""

import json
from collections.abc import Sequence
from typing import Any

from pageout.conversation.entry import Entry
from pageout.logs.json_lines import chained
from pageout.logs.log import START, Row
from pageout.wires.content import TEXT_TYPES


class Chain:
    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    @property
    def last(self) -> str:
        return str(self._state.get("last", START))

    def add(self, entries: Sequence[Entry], name: str = "") -> Row:
        """The next row. Its key stands for the host's `name` for it, or else its content, and for all before it."""
        identity = name or json.dumps([_identity(entry) for entry in entries], sort_keys=True)
        row = Row(chained(self.last, identity.encode(errors="surrogatepass")), entries, self.last)
        self._state["last"] = row.key
        return row

    def rewind(self, key: str) -> Row:
        self._state["last"] = key
        return Row("", (), key)

    def end(self) -> Row:
        """Makes this the current branch, even when every row of it was archived before."""
        return self.rewind(self.last)


def _identity(entry: Entry) -> list[Any]:
    """The same however a client wrote it: as a string or a list, with or without cache marks."""
    parts = [entry.block] if entry.kind == "other" else []
    if entry.kind == "result" and isinstance(body := entry.block.get("content", entry.block.get("output")), list):
        parts = [part for part in body if isinstance(part, dict) and part.get("type") not in TEXT_TYPES]
    media = [{key: value for key, value in part.items() if key != "cache_control"} for part in parts]
    return [entry.role, entry.text, entry.call_id, entry.arguments, media]
