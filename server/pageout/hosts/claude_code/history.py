"""Between the mod's rows and Anthropic messages. A row that is handed back by its index stays whole."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.hosts.claude_code.live_log import LiveRow

Output = int | Message
"""A row for the mod: the index of one that it was given, or a new one."""


class _Block(NamedTuple):
    role: str
    row: int
    value: Message


class _KeptEntry(NamedTuple):
    entry: Entry
    whole_row: int | None
    """The index of its row, if all of that row is kept unchanged."""


class ModHistory:
    """The mod's rows as messages to compact, and the way back."""

    def __init__(self, rows: Iterable[tuple[int, LiveRow]]) -> None:
        self.messages: list[Message] = []
        self._row_of_entry: list[int] = []
        self._blocks_in_row: dict[int, int] = {}
        blocks = []
        for index, row in rows:
            self._blocks_in_row[index] = len(row.blocks)
            for value in row.blocks:
                if not _is_thinking_or_blank(value):
                    blocks.append(_Block(row.given["role"], index, value))
        for role, turn in groupby(blocks, key=lambda block: block.role):
            self._add_message(role, turn)

    def rows_for(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> list[Output]:
        """The rows of a compacted history. `sources` has each entry's index in `messages`, or None if it is new."""
        output: list[Output] = []
        for role, turn in groupby(self._find_whole_rows(entries, sources), key=lambda kept: kept.entry.role):
            if role == "assistant":
                output += _reply_rows(list(turn))
            else:
                output += _user_rows(turn)
        return output

    def _add_message(self, role: str, blocks: Iterable[_Block]) -> None:
        content = []
        results_first = sorted(blocks, key=lambda block: block.value.get("type") != "tool_result")
        for block in results_first:
            content.append(block.value)
            self._row_of_entry.append(block.row)
        self.messages.append({"role": role, "content": content})

    def _find_whole_rows(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> Iterator[_KeptEntry]:
        rows: list[int | None] = []
        for entry, source in zip(entries, sources, strict=True):
            if source is None or entry.shortened:
                rows.append(None)
            else:
                rows.append(self._row_of_entry[source])
        blocks_kept = Counter(rows)
        for entry, row in zip(entries, rows, strict=True):
            # A mod cannot build a row with an image, so the request's image comes back with the words beside it.
            is_attachment = entry.kind == "other" and entry.role == "user"
            if row is not None and (is_attachment or blocks_kept[row] == self._blocks_in_row[row]):
                yield _KeptEntry(entry, row)
            else:
                yield _KeptEntry(entry, None)


def user_row(text: str) -> Message:
    return {"role": "user", "text": text, "toolUses": []}


def _is_thinking_or_blank(block: Message) -> bool:
    if block.get("type") == "text":
        return not block["text"].strip()
    return block.get("type") in ("thinking", "redacted_thinking")


def _reply_rows(turn: list[_KeptEntry]) -> list[Output]:
    """All of a reply's own rows, or one new row. The host joins them by message id, which a new row does not share."""
    rows = [row for _, row in turn if row is not None]
    if len(rows) == len(turn):
        return list(dict.fromkeys(rows))
    texts = []
    calls = []
    for entry, _ in turn:
        if entry.kind == "call":
            calls.append({"tool_use_id": entry.call_id, "tool": entry.tool, "input": entry.arguments})
        else:
            texts.append(entry.text)
    return [{"role": "assistant", "text": "\n\n".join(texts), "toolUses": calls}]


def _user_rows(turn: Iterable[_KeptEntry]) -> Iterator[Output]:
    seen = set()
    for entry, row in turn:
        if row is None and entry.kind == "result":
            result = {"tool_use_id": entry.call_id, "text": entry.text, "isError": entry.failed}
            yield {**user_row(""), "toolResults": [result]}
        elif row is None:
            yield user_row(entry.text)
        elif row not in seen:
            seen.add(row)
            yield row
