"""The facts of a session, folded from its originals one entry at a time.

Its size is bounded and it is plain JSON, so a later compaction folds only what is new and gets the same result as
one that started from the first entry.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pageout.compaction.ledger.activity import Activity
from pageout.compaction.ledger.dialogue import Dialogue
from pageout.compaction.ledger.heat import Mentions, mention
from pageout.conversation.entry import Entry

_VERSION = 1


@dataclass
class Ledger:
    through: int = 0
    step: int = 0
    model_spoke_last: bool = False
    format: str = ""
    """That of the newest call."""
    dialogue: Dialogue = field(default_factory=Dialogue)
    activity: Activity = field(default_factory=Activity)
    names: Mentions = field(default_factory=dict)

    def fold(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.through = entry.number
            self.step += entry.by_model and not self.model_spoke_last
            self.model_spoke_last = entry.by_model
            self.dialogue.add(entry)
            if entry.kind == "call":
                self.format = entry.format
                self.activity.add_call(entry, self.step, self.dialogue.turn_count)
            elif entry.kind == "result":
                self.activity.add_result(entry)
            if entry.kind in ("call", "user", "assistant"):
                mention(self.names, entry, self.step)

    def saved(self) -> dict[str, Any]:
        return {**vars(self), "dialogue": vars(self.dialogue), "activity": vars(self.activity), "version": _VERSION}

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "Ledger | None":
        if saved.pop("version") != _VERSION:
            return None
        saved["dialogue"], saved["activity"] = Dialogue(**saved["dialogue"]), Activity(**saved["activity"])
        return cls(**saved)
