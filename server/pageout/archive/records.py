"""What a store holds and answers with. The records are store format 1, which docs/store.md describes."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from pageout.conversation.entry import Kind, Message

FORMAT_VERSION = 1
LINK_CHARS = 12
"""The hashes of a call and its result share this many leading characters, which depend on the call id alone."""

Place = list[str | int]
"""The keys and indexes that lead to a value inside a record."""
Layout = list[list[Any]]
"""The hash, number and kind of each entry that a compaction put after its checkpoint."""


class SessionRecord(TypedDict):
    """A session's first record."""

    type: Literal["session"]
    version: int
    name: str
    project: str | None
    host: str


class EntryPosition(TypedDict):
    """Where an entry stands in its session."""

    type: Literal["entry"]
    n: int
    parent: int
    hash: str
    aside: NotRequired[bool]
    """It hangs off the branch without being part of the history."""
    row: NotRequired[str]
    """The key of the row of a host's log that it came from."""


class EntryContent(TypedDict):
    """An entry's block, redacted, and what it takes to make the entry again."""

    kind: Kind
    role: str
    format: NotRequired[str]
    tool: NotRequired[str]
    failed: NotRequired[bool]
    day: NotRequired[str]
    speaker: NotRequired[str]
    continues: NotRequired[bool]
    """The block is not the first of its message."""
    item: NotRequired[bool]
    """The block is itself an item of the history."""
    message: NotRequired[Message]
    """The other fields of the message that the block opens."""
    block: Any
    blobs: NotRequired[list[tuple[Place, str]]]


class EntryRecord(EntryPosition, EntryContent):
    body: NotRequired[str]
    """The hash of a long text in the block."""
    same: NotRequired[list[Any]]
    """The field that was left empty, and the earlier entry that holds its text."""
    healed: NotRequired[Literal["whole", "quote"]]
    """It replaces a damaged record: with the whole entry, or with only what a checkpoint quoted of it."""


class CheckpointFields(TypedDict):
    """What the writer of a checkpoint says about it."""

    by: Literal["model", "pageout"]
    at: int
    """The newest entry of the branch at the time."""
    title: NotRequired[str]
    tokens: NotRequired[list[int]]
    """The history's size before and after the compaction."""
    shortened: NotRequired[list[int]]
    shortened_tokens: NotRequired[list[int]]
    """The size that each of those has now. Release 0.1.0 did not record it."""
    shortened_spans: NotRequired[list[list[list[int]]]]
    """The start and end of each part that stayed of each of those. Release 0.1.0 did not record them."""
    quoted: NotRequired[list[int]]
    """The entries that its lines quote. Release 0.1.0 did not record them."""
    floor: NotRequired[int]
    """The entry before the steps that stayed."""
    last: NotRequired[int]
    """The newest entry that it may quote."""
    layout: NotRequired[Layout]
    removed: NotRequired[bool]
    """Its text was removed by `forget --text`."""
    healed: NotRequired[bool]
    """It replaces a damaged record."""


class CheckpointRecord(CheckpointFields):
    type: Literal["checkpoint"]
    hash: str
    number: int


class PrunedRecord(TypedDict):
    """A compaction that only put receipts in place of results."""

    type: Literal["pruned"]
    at: int
    tokens: list[int]
    shortened: list[int]
    shortened_tokens: NotRequired[list[int]]


class MarkRecord(TypedDict):
    """A value under a key: the head after a log's row, a host's state, or the hash of a stand-in's original."""

    type: Literal["row", "state", "stand-in"]
    key: str
    value: Any


class HeadRecord(TypedDict):
    """The current branch now ends at entry `n`."""

    type: Literal["head"]
    n: int
    last: NotRequired[int]
    """In a fork, numbering goes on after this."""


class ExpiredRecord(TypedDict):
    """The entries up to `through` were removed."""

    type: Literal["expired"]
    through: int


Record = SessionRecord | EntryRecord | CheckpointRecord | PrunedRecord | MarkRecord | HeadRecord | ExpiredRecord

# Plain tuples, because every turn reads thousands.
Link = tuple[int, int, str, Kind, bool]
"""An entry's number, parent, hash and kind, and whether it is an aside."""
Jump = tuple[int, int, bool]
"""An entry's number and parent, and whether it is an aside."""


class Outline(NamedTuple):
    """What a store knows of an entry without reading it."""

    parent: int
    aside: bool
    hash: str
    kind: Kind
    tool: str
    """A call's tool, or that of a result's call."""
    call: int
    """A result's call, or 0."""


class RecordDamage(NamedTuple):
    """What a store has seen of damage to one session."""

    entries: list[int]
    """Those that could not be read at some time, in order. Some may have been healed since."""
    other_records: int = 0
    """How many more records are damaged and not healed."""
    lacks_header: bool = False


class FileChange(NamedTuple):
    file_name: str
    number: int
    """The call that changed the file."""
    path: str


@dataclass(slots=True)
class SessionInfo:
    """What a session's records add up to."""

    name: str = ""
    id: int = 0
    """Stands for the session in chunk ids. It is higher for a newer session, and changes with `replace_records`."""
    project: str | None = None
    host: str = ""
    title: str = ""
    """From its newest note that has one, or else its first request."""
    head: int = 0
    """The newest entry of the current branch."""
    last: int = 0
    """The highest number given to an entry."""
    expired: int = 0
    """Entries up to this one were removed by `forget` or `gc`."""
    searchable: int = 0
    """Entries up to this one were added to the search index."""
    size: int = 0
    """About how many bytes its records take. It is 0 only if it has none."""
    updated: float = 0.0
    """When it was last appended to. It is known only where sessions are listed."""

    @property
    def entry_count(self) -> int:
        return self.last - self.expired


class Pin(NamedTuple):
    """A rule that the user pinned, for one session, for a project or for all. No tool changes it."""

    rule: str
    project: str | None = None
    session: str | None = None

    def applies_to(self, project: str | None, session: str | None) -> bool:
        if self.session is not None:
            return self.session == session
        if self.project is None:
            return True
        return project is not None and PurePath(project).is_relative_to(self.project)


class ForgottenText(TypedDict):
    """Enough to recognise a text without keeping it."""

    opening: str
    length: int
    salt: str
    hash: str
