"""What the user typed after `/compact`. The host logs the command only when the compaction is over.

The cursor's state holds `announced`, a hash of the command that was archived before the log had it.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.heuristics.authorship import users_words
from pageout.logs import blocks
from pageout.logs.days import set_day
from pageout.logs.json_lines import hash_text
from pageout.logs.log import Row

COMMAND = "/compact"
_OPENING = f"<command-name>{COMMAND}</command-name>"


def is_compact_command(row: Message) -> bool:
    return row["type"] == "user" and _is_logged_command(row["message"]["content"])


def as_typed(content: Any) -> Any:
    """A message's content, with the command as it was typed in place of the host's markup for it."""
    if not _is_logged_command(content):
        return content
    words = users_words(content)
    # The mod runs the bare command too, so that one says nothing of the user.
    if words in ("", COMMAND):
        return content
    return words


def announce(instructions: str, state: dict[str, Any]) -> Iterator[Row]:
    """The row of a command that is running now."""
    entry = blocks.text("user", f"{COMMAND} {instructions.strip()}")
    set_day([entry], datetime.now(UTC).isoformat())
    state["announced"] = hash_text(entry.text)
    yield Row(f"{state.get('last')}{COMMAND}/{state['announced']}", [entry])


def unless_announced(entries: list[Entry], state: dict[str, Any]) -> list[Entry]:
    """The entries of the command's own row, or none if it is archived already."""
    announced = state.pop("announced", None)
    if entries and hash_text(entries[0].text) == announced:
        return []
    if entries and entries[0].text.startswith(_OPENING):
        entries[0].kind = "context"
    return entries


def _is_logged_command(content: Any) -> bool:
    return isinstance(content, str) and content.startswith(_OPENING)
