"""Between the mod's rows and Anthropic messages. A row that is handed back by its index stays whole."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pageout.conversation.entry import Entry, Message
from pageout.hosts.claude_code.live_log import LiveRow

Output = int | Message
_Sourced = tuple[Entry, int | None]
_THINKING = ("thinking", "redacted_thinking")


class History:
    def __init__(self, rows: Iterable[tuple[int, LiveRow]]) -> None:
        self.messages: list[Message] = []
        self._row_of_entry: list[int] = []
        self._sizes: dict[int, int] = {}
        for role, blocks in groupby(self._blocks(rows), key=lambda item: item[0]):
            ordered = sorted(blocks, key=lambda item: item[2].get("type") != "tool_result")
            self.messages.append({"role": role, "content": [block for _, _, block in ordered]})
            self._row_of_entry += [index for _, index, _ in ordered]

    def _blocks(self, rows: Iterable[tuple[int, LiveRow]]) -> Iterator[tuple[str, int, Message]]:
        for index, row in rows:
            self._sizes[index] = len(row.blocks)
            for block in row.blocks:
                if block.get("type") not in _THINKING and (block.get("type") != "text" or block["text"].strip()):
                    yield row.given["role"], index, block

    def rows_for(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> list[Output]:
        origins = [
            None if source is None or entry.shortened else self._row_of_entry[source]
            for entry, source in zip(entries, sources, strict=True)
        ]
        kept = Counter(origins)
        whole = [row if row is not None and kept[row] == self._sizes[row] else None for row in origins]
        rows: list[Output] = []
        for role, turn in groupby(zip(entries, whole, strict=True), key=lambda item: item[0].role):
            rows += (_reply if role == "assistant" else _user_rows)(list(turn))
        return rows


def _reply(turn: list[_Sourced]) -> list[Output]:
    """The host joins a reply's rows by message id, which a built row does not share: keep all, or build one."""
    rows = [row for _, row in turn if row is not None]
    if len(rows) == len(turn):
        return list(dict.fromkeys(rows))
    text = "\n\n".join(entry.text for entry, _ in turn if entry.kind != "call")
    calls = [
        {"tool_use_id": entry.call_id, "tool": entry.tool, "input": entry.arguments}
        for entry, _ in turn
        if entry.kind == "call"
    ]
    return [{"role": "assistant", "text": text, "toolUses": calls}]


def _user_rows(turn: Iterable[_Sourced]) -> Iterator[Output]:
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


def user_row(text: str) -> Message:
    return {"role": "user", "text": text, "toolUses": []}
