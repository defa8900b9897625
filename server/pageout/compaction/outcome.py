"""What a compaction will do. `compact` carries it out and `prune_preview` describes it."""

from dataclasses import dataclass, field
from typing import Literal

from pageout.conversation.entry import Entry

Status = Literal["compacted", "unchanged", "cannot_fit"]


@dataclass
class Plan:
    status: Status
    entries: list[Entry]
    reason: str = ""
    """Why nothing changes."""
    checkpoint: Entry | None = None
    checkpoint_on_disk: str = ""
    window: list[Entry] = field(default_factory=list)
    quoted: set[int] = field(default_factory=set)
    """The entries that lines of the checkpoint quote."""
