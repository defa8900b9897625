"""Everything that a plan may draw on besides the live messages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from pageout.compaction.ledger import Ledger
from pageout.conversation.entry import Entry
from pageout.conversation.notes import Note, fold_notes


@dataclass
class Past:
    session: str
    ledger: Ledger
    load: Callable[[Iterable[int]], dict[int, Entry]]
    """Archived originals by number, redacted. One that cannot be read is missing."""
    load_whole: Callable[[Iterable[int]], dict[int, Entry]]
    """The same with their media."""
    notes: list[Entry] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    narratives: list[Entry] = field(default_factory=list)
    host_repeats_briefings: bool = False
    briefings_follow: bool = False
    """The host's adapter puts every one back after the checkpoint, which then quotes none."""
    expects_narrative: bool = False
    """Room is set aside whether or not the summariser has answered, so that a preview plans the same."""

    @cached_property
    def note(self) -> Note:
        """What the notes add up to."""
        return fold_notes(self.notes)
