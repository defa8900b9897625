"""The rows behind the messages that the host hands the mod, which lack media and what the host attached to them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.finding import polls
from pageout.hosts.claude_code.log import ClaudeCodeLog
from pageout.hosts.claude_code.log.compact_command import announce, as_typed
from pageout.hosts.claude_code.log.entries import MESSAGE_TYPES
from pageout.logs.blocks import as_list
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Row


@dataclass
class LiveRow:
    """One row of the history that the host is about to compact."""

    given: Message
    """As the mod got it."""
    logged: Message = field(default_factory=dict)
    """As the log has it. Empty if the host has not written it."""
    hidden_rows: list[Message] = field(default_factory=list)
    """The rows after it that the mod does not see. The host keeps or drops them with this one."""

    @property
    def blocks(self) -> list[Message]:
        """Its Anthropic blocks, with what the user typed while it was made, which must not be lost if it is cut."""
        content = self.logged["message"]["content"] if self.logged else _given_blocks(self.given)
        blocks = list(as_list(as_typed(content)))
        if self.given["role"] == "user":
            for hidden in self.hidden_rows:
                attachment = hidden.get("attachment", {})
                if attachment.get("type") == "queued_command":
                    blocks += as_list(attachment["prompt"])
        return blocks


@dataclass(frozen=True)
class _RewoundLog(ClaudeCodeLog):
    """A log that ends at `leaf`. A rewind reaches the file only with the next prompt, and /compact may come first."""

    leaf: str = ""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        yield from super().rows(cursor)
        yield Row("", after=self.leaf)


@dataclass(frozen=True)
class CommandedLog(ClaudeCodeLog):
    """A log that ends with the `/compact` that is running now, which the host has yet to write."""

    instructions: str = ""

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        yield from super().rows(cursor)
        yield from announce(self.instructions, cursor.state)


def live_rows(log: ClaudeCodeLog, given: Sequence[Message], idle: bool) -> tuple[list[LiveRow], ClaudeCodeLog]:
    """The rows, and the log as it ends with them. Waits until the host has written the last one."""
    rows = [LiveRow(message) for message in given]
    by_id = {row.given.get("handle"): row for row in rows}
    cursor = Cursor()
    hidden_rows: list[Message] = []
    newest_live = None
    log_goes_further = False
    # After a resume, the last row can be one that the host made up and never writes.
    for _ in polls(brief=idle):
        for logged in read_objects(log.path, cursor):
            if _is_hidden_from_mod(logged):
                hidden_rows.append(logged)
            elif logged.get("type") in MESSAGE_TYPES:
                # The row shares this list, which the lines after it fill.
                hidden_rows = []
                row = by_id.get(str(logged.get("uuid")))
                log_goes_further = row is None
                if row:
                    row.logged = logged
                    row.hidden_rows = hidden_rows
                    newest_live = row
        if not rows or rows[-1].logged:
            break
    if newest_live and log_goes_further and rows[-1].logged:
        last = [newest_live.logged, *newest_live.hidden_rows][-1]
        return rows, _RewoundLog(**vars(log), leaf=last["uuid"])
    return rows, log


def _is_hidden_from_mod(logged: Message) -> bool:
    if logged.get("type") == "user":
        return bool(logged.get("isMeta"))
    return logged.get("type") == "attachment"


def _given_blocks(given: Message) -> list[Message]:
    blocks = []
    for result in given["toolResults"]:
        blocks.append(
            {
                "type": "tool_result",
                "tool_use_id": result["tool_use_id"],
                "content": result["text"],
                "is_error": result["isError"],
            }
        )
    if given["text"]:
        blocks.append({"type": "text", "text": given["text"]})
    for call in given["toolUses"]:
        blocks.append({"type": "tool_use", "id": call["tool_use_id"], "name": call["tool"], "input": call["input"]})
    return blocks
