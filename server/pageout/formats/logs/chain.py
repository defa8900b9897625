"""Rows that name the row before them, so that a log that was rewritten starts a branch where it first differs."""

from collections.abc import Sequence
from typing import Any

from pageout.conversation.entry import Entry
from pageout.formats.logs.json_lines import chained
from pageout.formats.logs.log import START, Row


class Chain:
    def __init__(self, state: dict[str, Any]) -> None:
        self._state = state

    @property
    def last(self) -> str:
        return str(self._state.get("last", START))

    def add(self, identity: str, entries: Sequence[Entry]) -> Row:
        """The next row. Its key stands for `identity` and for every row before it."""
        row = Row(chained(self.last, identity.encode(errors="surrogatepass")), entries, self.last)
        self._state["last"] = row.key
        return row

    def rewind(self, key: str) -> Row:
        self._state["last"] = key
        return Row("", (), key)

    def end(self) -> Row:
        """Makes this the current branch, even when every row of it was archived before."""
        return self.rewind(self.last)
