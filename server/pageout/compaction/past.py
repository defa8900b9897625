"""Everything that a plan may draw on besides the live messages."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pageout.compaction.ledger import Ledger
from pageout.conversation.entry import Entry
from pageout.conversation.notes import Note


@dataclass
class Past:
    session: str
    ledger: Ledger
    load: Callable[[Iterable[int]], dict[int, Entry]]
    """Archived originals by number, redacted."""
    load_whole: Callable[[Iterable[int]], dict[int, Entry]]
    """The same with their media."""
    note: Note = field(default_factory=Note)
    note_number: int = 0
    pins: list[str] = field(default_factory=list)
    narratives: list[Entry] = field(default_factory=list)
    host_repeats_briefings: bool = False
    expects_narrative: bool = False
    """Room is set aside whether or not the summariser has answered, so that a preview plans the same."""
