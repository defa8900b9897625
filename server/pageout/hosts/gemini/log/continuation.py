"""Each clear starts a new log file. Pageout's first prompt in it names the row that it goes on from."""

import re
from collections import deque

from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.logs import blocks
from pageout.logs.log import Cursor, Log

NOT_COMPACTED = "System: Pageout could not compact, and nothing was dropped. Please continue."

_LINE = re.compile(r"^\(Pageout: this goes on from row ([0-9a-f]{24})\.\)", re.MULTILINE)
_CHECKPOINT = re.compile(rf"<({CHECKPOINT_OPENING[1:]}-*)>.*</\1>", re.DOTALL)


def line_for(log: Log) -> str:
    [end] = deque(log.rows(Cursor()), maxlen=1)
    return f"(Pageout: this goes on from row {end.after}.)"


def key_in(text: str) -> str | None:
    """The key of the row that a prompt goes on from, if it is Pageout's."""
    keys: list[str] = _LINE.findall(text)
    if not keys:
        return None
    return keys[-1]


def entries_in(prompt: str) -> list[Entry]:
    """Pageout's checkpoint, as the archive knows it again, and what another hook or the user put around it."""
    *_, line = _LINE.finditer(prompt)
    after = blocks.text("user", prompt[line.end() :])
    checkpoint = _CHECKPOINT.search(prompt, 0, line.start())
    if not checkpoint:
        return [blocks.text("user", prompt)]
    return [blocks.text("user", prompt[: checkpoint.start()]), blocks.context(checkpoint[0]), after]
