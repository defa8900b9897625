"""The rows behind the messages that the host hands the mod, which lack media and what the host attached to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.finding import polls
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES
from pageout.logs.json_lines import records
from pageout.logs.log import Cursor, Row


@dataclass
class LiveRow:
    given: Message
    """As the mod got it."""
    logged: Message = field(default_factory=dict)
    riders: list[Message] = field(default_factory=list)
    """Rows that the mod does not see. The host keeps or drops them with this one."""

    @property
    def blocks(self) -> list[Message]:
        """With what the user typed while it was made, which must not be lost if the row is cut."""
        contents = [self.logged["message"]["content"] if self.logged else _given_blocks(self.given)]
        if self.given["role"] == "user":
            attachments = (rider.get("attachment", {}) for rider in self.riders)
            contents += [item["prompt"] for item in attachments if item.get("type") == "queued_command"]
        lists = ([{"type": "text", "text": content}] if isinstance(content, str) else content for content in contents)
        return [block for blocks in lists for block in blocks]


@dataclass(frozen=True)
class _RewoundLog(ClaudeCodeLog):
    """A rewind reaches the log only with the next prompt, and /compact may come first."""

    leaf: str = ""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        yield from super().rows(cursor)
        yield Row("", (), self.leaf)


def live_rows(log: ClaudeCodeLog, given: Sequence[Message], idle: bool) -> tuple[list[LiveRow], ClaudeCodeLog]:
    """The rows, and the log as it ends with them. Waits until the host has written the last one."""
    rows = [LiveRow(message) for message in given]
    by_id = {row.given.get("handle"): row for row in rows}
    cursor, riders = Cursor(), list[Message]()
    newest = current = None
    # After a resume, the last row can be one that the host made up and never writes.
    for _ in polls(brief=idle):
        for logged in (record.value for record in records(log.path, cursor)):
            if logged.get("type") == "attachment" or (logged.get("type") == "user" and logged.get("isMeta")):
                riders.append(logged)
            elif logged.get("type") in MESSAGE_TYPES:
                riders = []
                if current := by_id.get(str(logged.get("uuid"))):
                    current.logged, current.riders, newest = logged, riders, current
        if not rows or rows[-1].logged:
            break
    if newest and not current and rows[-1].logged:
        return rows, _RewoundLog(**vars(log), leaf=[newest.logged, *newest.riders][-1]["uuid"])
    return rows, log


def _given_blocks(given: Message) -> list[Message]:
    results = [
        {"type": "tool_result", "tool_use_id": it["tool_use_id"], "content": it["text"], "is_error": it["isError"]}
        for it in given["toolResults"]
    ]
    calls = [
        {"type": "tool_use", "id": it["tool_use_id"], "name": it["tool"], "input": it["input"]}
        for it in given["toolUses"]
    ]
    return [*results, *([{"type": "text", "text": given["text"]}] if given["text"] else []), *calls]
