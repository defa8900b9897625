"""The three things that Pageout can be given more of: stores, wire formats and hosts. Read this first."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

if TYPE_CHECKING:
    from pageout.archive.records import (
        CheckpointRecord,
        EntryRecord,
        FileChange,
        ForgottenText,
        Jump,
        Link,
        Outline,
        Pin,
        Record,
        RecordDamage,
        SessionInfo,
    )
    from pageout.conversation.entry import Entry, Kind, Message
    from pageout.conversation.ties import Ties
    from pageout.logs.log import Log
    from pageout.session import Session

T = TypeVar("T")

ValueKind = Literal["request", "view", "worktree"]
"""The small values that a session can have: the agent's waiting `compact`, and the history that a host sends.

A "worktree" is no session's: it is the project that a Git worktree belongs to, under a hash of the worktree's path.
"""


@dataclass(frozen=True)
class Footprint:
    own: int
    """The bytes of a session's records and checkpoints."""
    blobs: dict[str, int]
    """The bytes of each blob that it names, which other sessions may name too."""


class Store(Protocol):
    """One tenant's data. Threads and processes may share it. `tests/stores/test_contract.py` is its contract.

    Sessions are reached through `run`. The other methods are cheap enough for a hook. What is written is durable on
    return, and a store that cannot be used raises `StoreError`. Callers redact: a store keeps what it is given.
    """

    def run(self, work: Callable[["Connection"], T]) -> T:
        """Give `work` a connection. After a fault that the store can mend, `work` is run again from its start."""

    def close(self) -> None:
        """Let go of idle connections. The store can still be used."""

    async def read_checkpoint(self, session: str, number: int) -> str | None:
        """A checkpoint's text, without blocking the event loop."""

    def value(self, kind: ValueKind, session: str) -> bytes | None:
        """A session's small value. The session need not have any records."""

    def put_value(self, kind: ValueKind, session: str, value: bytes) -> None:
        """Replace a small value. Unlike a record's, its old content is gone."""

    def take_value(self, kind: ValueKind, session: str) -> bytes | None:
        """Remove a small value and return it."""

    def put_call(self, call_id: str, session: str, value: bytes) -> None:
        """Leave a small value for whoever serves one of a session's tool calls. It may be dropped after a day."""

    def take_call(self, call_id: str) -> bytes | None:
        """Remove the value that was left for a tool call and return it."""

    def erase_values_of(self, session: str) -> None:
        """Remove a session's small values, those of its calls included, and the time when it was read."""

    def note_read(self, session: str) -> None:
        """Remember that a session was read now. It is cheap, need not be durable, and never fails."""

    def last_read(self, session: str) -> float:
        """The time of the last `note_read`, in seconds since 1970, or 0."""

    def erase_values_if(self, is_unwanted: Callable[[bytes], bool]) -> None:
        """Remove small values of any session or call by their content."""

    def pins(self) -> list["Pin"]:
        """Every pin, oldest first."""

    def change_pins(self, add: Sequence["Pin"], remove: Sequence["Pin"]) -> None:
        """Remove, then add, in one step. No pin is held twice."""

    def blob(self, name: str) -> str | None:
        """The media that `put_blob` stored, or None if it is missing."""

    def put_blob(self, name: str, data: str) -> None:
        """Store media under its hash, before the records that name it. A damaged blob of that name is replaced."""

    def forgotten_texts(self) -> list["ForgottenText"]:
        """The hashes of the texts that must stay out of the store."""

    def add_forgotten_texts(self, texts: Sequence["ForgottenText"]) -> None:
        """Add to `forgotten_texts`, in one step."""

    def remove_forgotten_texts(self, texts: Sequence["ForgottenText"]) -> None:
        """Remove from `forgotten_texts`, in one step, leaving no trace."""

    def damage(self) -> list[str]:
        """A sentence for each damage that belongs to no session, such as to the pins. No read fails on it."""


class Connection(Protocol):
    """A store's sessions, for one thread, until `Store.run` returns."""

    @property
    def store(self) -> Store:
        """The store that it is connected to."""

    def session(self, name: str, will_write: bool = False) -> "StoredSession":
        """A session as it is now. One that has no records is empty. Raises `BadInput` if the name is not valid.

        `will_write` says that `writing` follows at once, so a store may keep other writers out from now on.
        """

    def sessions(self) -> list["SessionInfo"]:
        """Every session that has records, the one last appended to first."""

    def sessions_with_stand_in(self, key: str) -> list[str]:
        """The names of the sessions that have a stand-in record with this key, newest first."""

    def chunk_index(self, sessions: Sequence["SessionInfo"], kinds: Sequence["Kind"], tool: str | None) -> "ChunkIndex":
        """The chunks of one or more sessions. With `kinds` or `tool`, only those of such entries."""

    def speed_up_search(self) -> None:
        """Tidy the search index after many chunks were added. No result changes, so it may do nothing."""

    def erasing(self) -> AbstractContextManager[bool]:
        """Keep other erasers out, but no reader or writer. Gives whether the last one was killed or failed."""

    def wait_for_writers(self) -> None:
        """Return once every `writing` that had begun has ended, also of a session that has no records yet."""

    def erase_damaged_records_holding(self, texts: Sequence[str]) -> None:
        """Wipe what `records` cannot give, where it holds one of the texts. A store without damage does nothing."""

    def remove_unused_blobs(self) -> None:
        """Inside `erasing`, remove each blob that no record names and that no writer is about to name."""

    def purge(self) -> None:
        """Inside `erasing`, wipe every trace of replaced records, or raise. Checkpoint texts with no record go too.

        Afterwards entries may not be searchable until they are added again. A database that serves other tenants
        deletes, and docs/postgresql.md says what it keeps.
        """

    def size(self) -> int:
        """How many bytes the tenant's data takes."""


class ChunkIndex(Protocol):
    """Finds the candidates of a search. Making terms and ranking are not the store's job.

    A term is compared exactly. It holds small ASCII letters, digits and any characters beyond ASCII.
    """

    def matching(self, terms: Sequence[str], limit: int, require_all: bool = False, within: range = ...) -> list[int]:
        """The ids of the chunks that hold any of the terms, or all, highest first. `within` bounds the ids."""

    def starting_with(self, prefix: str, limit: int) -> list[int]:
        """The ids of the chunks that hold a term which starts so, highest first. It is seldom called."""


class StoredSession(Protocol):
    """One session: a list of records that only grows, and what can be asked of it. See `archive.records`."""

    @property
    def info(self) -> "SessionInfo":
        """As of opening, the start of `writing`, or this object's own last change."""

    def writing(self) -> AbstractContextManager[None]:
        """Keep other writers of this session out, and bring `info` up to date. It cannot be nested."""

    def append(self, records: Sequence["Record"]) -> None:
        """Add records, inside `writing`, by whose end they are durable. The first is the session's `SessionRecord`.

        One that is `healed` replaces the entry or checkpoint of its number and leaves the head where it is. The cached
        ledgers are then dropped, and the session must be added to the search again.
        """

    def replace_records(self, records: Iterable["Record"]) -> None:
        """Swap all records at once, inside `writing`, keeping `info.updated`. `records` may read the old ones."""

    def records(self) -> Iterator["Record"]:
        """Every record that is not damaged, in order."""

    def entry_records(self, numbers: Iterable[int]) -> Iterator["EntryRecord"]:
        """Those of the entries that exist, in order of number."""

    def entry_records_between(self, first: int, last: int) -> Iterator["EntryRecord"]:
        """The entries from `first` to `last`, both included."""

    def note_unreadable(self, number: int) -> None:
        """Remember for `damage` that an entry could not be made from its record. A store may lose this."""

    def damage(self, reread: bool = False) -> "RecordDamage":
        """What has been noticed so far, which is cheap. With `reread`, every record is checked first."""

    def outline(self, number: int) -> "Outline | None":
        """What is known of an entry without reading it."""

    def links_from(self, first: int) -> list["Link"]:
        """How each entry from `first` on hangs in the tree, in order."""

    def jumps(self) -> list["Jump"]:
        """Each entry that is an aside or does not follow the number before it, in order."""

    def jumps_of_kind(self, kind: "Kind") -> list[int]:
        """The numbers of the `jumps` that are entries of this kind."""

    def entries_hashed(self, prefix: str) -> list[tuple[int, "Kind"]]:
        """The number and kind of each entry whose hash starts so."""

    def newest_with_body(self, body: str) -> int:
        """The newest entry whose `body` is this hash, or 0."""

    def mark(self, kind: Literal["row", "state", "stand-in"], key: str) -> Any:
        """The newest value of the `MarkRecord`s with this key, or None.

        An entry's `row` counts as a row whose value is the entry's number, and a `PrunedRecord` as the state "pruned".
        """

    def checkpoints(self, *, number: int | None = None, hash: str | None = None) -> Iterator["CheckpointRecord"]:
        """Newest first. With `number` or `hash`, only those that have it."""

    def checkpoint_text(self, number: int) -> str | None:
        """None if it was removed."""

    def put_checkpoint_text(self, number: int, text: str) -> None:
        """Store or replace a checkpoint's text, inside `writing` and before its record is appended."""

    def remove_checkpoint_texts(self, number: int | None = None) -> None:
        """Remove one checkpoint's text, or all. Their records stay."""

    def checkpoint_location(self, number: int | None = None) -> str:
        """Words that tell a person where to find one checkpoint, or all. They are only ever shown."""

    def ledgers(self) -> list[tuple[int, bytes]]:
        """The cached ledgers, each with the last entry that it covers, highest first. A store may lose them."""

    def put_ledger(self, through: int, ledger: bytes, keep: int) -> None:
        """Cache a ledger, and drop all but the `keep` that were put last. Not if the records were replaced since."""

    def add_to_search(self, through: int, chunks: Sequence[tuple[int, str]], changes: Sequence["FileChange"]) -> None:
        """Index the entries after `info.searchable` up to `through`, unless another process has moved it on.

        `chunks` pairs an id from `archive.chunks` with its terms, which spaces separate. The lowest id comes first.
        """

    def changes_to(self, file_name: str, after: int, limit: int) -> list["FileChange"]:
        """The newest changes to files of this name, by entries after `after`, newest first."""

    def entries_holding(self, text: str) -> Iterator[int]:
        """At least every entry whose block holds this exact text, newest first for each way that JSON spells it."""

    def is_of_tool(self, number: int, tool: str) -> bool:
        """Whether an entry is a call or result of the tool, in any case and with or without its server's prefix."""

    def blob_names(self) -> set[str]:
        """The blobs that its records name."""

    def footprint(self) -> Footprint:
        """What it takes in the store, without its part of any index."""


@dataclass(frozen=True)
class Token:
    """What is stored of a bearer token. The token itself is not."""

    hash: str
    tenant: str
    confined: bool
    """Whether each call reaches only the session that it names."""
    label: str
    created: int
    """Seconds since 1970."""


@dataclass(frozen=True)
class Limits:
    """A tenant's own limits. None leaves one to the settings, and 0 means no limit."""

    requests_per_minute: int | None = None
    quota_bytes: int | None = None


@dataclass(frozen=True)
class Admission:
    """All that the service must know to let one request in, or to refuse it."""

    tenant: str
    confined: bool
    limits: Limits
    used_bytes: int
    """`Tenants.used_bytes`, which here may lag by seconds."""
    requests: int
    """The tenant's requests in this minute, this one included."""


class Tenants(Protocol):
    """The named tenants of a service. Threads may share it. `tests/stores/test_tenants.py` is its contract.

    A name is compared exactly, and `stores.tenant_names` says which are valid. A tenant needs no creating. The user's
    own data belongs to a tenant without a name, which cannot be reached from here. Faults raise `StoreError`.
    """

    def store(self, tenant: str) -> Store:
        """A tenant's data. Nothing is opened or made yet."""

    def admit_token(self, hash: str, minute: int) -> Admission | None:
        """`admit` for the tenant of a token, or None if there is no such token now. It runs for every request."""

    def admit(self, tenant: str, minute: int) -> Admission:
        """Count a request, which is not confined. The count starts again when `minute` is the highest so far.

        The count need not be durable. A store that several machines share counts for them all.
        """

    def add_token(self, token: Token) -> None:
        """Store a new token, durably."""

    def tokens(self) -> list[Token]:
        """Every tenant's tokens, oldest first."""

    def revoke_token(self, hash: str) -> bool:
        """Remove a token, at once for every process. False if there was none."""

    def limits(self, tenant: str) -> Limits:
        """What `set_limits` stored, or else `Limits()`."""

    def set_limits(self, tenant: str, limits: Limits) -> None:
        """Replace both limits, at once for every process."""

    def used_bytes(self, tenant: str) -> int:
        """What counts towards the quota now: at least records, checkpoints and blobs, and no index."""

    def names(self) -> list[str]:
        """Sorted: at least every tenant that has a token or limits, or has been admitted."""

    def check(self) -> None:
        """Raise `StoreError`, within seconds, if requests cannot be served."""

    def close(self) -> None:
        """Let go of idle connections. It can still be used."""


class Wire(Protocol):
    """A message format of a model API. `wires.base.BaseWire` has what the formats share."""

    name: str
    binds_reasoning: bool
    """True where reasoning must stay with the item after it; elsewhere it must go when the prefix changes."""

    def claims(self, message: "Message") -> bool:
        """Whether a message can be in this format. A format claims a history if it claims every message."""

    def reads_messages_alone(self) -> bool:
        """Whether a message splits the same with and without those before it."""

    def splitter(self) -> "Callable[[Message], list[Entry]]":
        """A function that splits one history, a message at a time."""

    def images(self, entry: "Entry") -> list[tuple[str, str]]:
        """The media type and base64 data of each image that the block is or holds."""

    def for_other_formats(self, entry: "Entry") -> "Entry":
        """The entry with its images where every format's `join` finds them."""

    def split(self, messages: Sequence["Message"]) -> list["Entry"]:
        """The entries of a history. Raises `BadInput`, naming the message, if one is not valid."""

    def join(self, entries: Iterable["Entry"]) -> list["Message"]:
        """Messages from entries of any format."""

    def entry(self, role: str, block: Any, head: "Message | None", opens: bool) -> "Entry":
        """The entry of one block, as `split` or the archive has it."""

    def can_shorten(self, entry: "Entry") -> bool:
        """Whether the block has a place for an excerpt of its text."""

    def alone(self, entry: "Entry") -> "Entry":
        """A call or result as it can stand without the rest of its turn."""

    def without_cache_mark(self, entry: "Entry") -> "Entry":
        """An archived block may carry a cache breakpoint of its day, and a request may have only four."""

    def ties(self, entry: "Entry") -> "Ties":
        """What the block needs of other blocks, and what it sets."""

    def outside_run(self, entry: "Entry") -> "Entry | None":
        """A block of a run as it can stand once the run's start has gone, or None if it cannot."""

    def after_edit(self, entry: "Entry") -> "Entry":
        """The entry without what holds only while all before it is unchanged, such as citations."""

    def as_first_call(self, call: "Entry", turn: Sequence["Entry"]) -> "Entry":
        """A call with what the provider needs on a turn's first. `turn` is the start of the message that it was in."""


@dataclass(frozen=True)
class Caller:
    """The conversation that a tool call is about."""

    session: str
    log: "Log | None" = None


class Host:
    """A host whose history cannot be reached. Hosts that allow more override what they allow."""

    names_callers = False
    """Whether Pageout learns a call's session from the host, so that the model need not pass it on."""

    has_project = True
    """Whether the folder in which the host starts the server is the user's project."""

    shares_machine = True
    """Whether it runs as this machine's user, so that hosts' logs may be read for it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        """The conversation that `session` names, or else the one that the request's `_meta` came from.

        None if the host has no such conversation. Runs in a worker thread.
        """
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        """Act on the agent's own `compact`, whose notes are already stored, and say what happens next.

        None means that this host cannot free context.
        """
        return None

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """Handle `pageout hook HOST EVENT`: the JSON on standard input in, the JSON to print out.

        May raise: the hook command then fails open.
        """
        return None

    def log_files(self) -> Iterable[Path]:
        """The files in which this host keeps the user's conversations."""
        return ()
