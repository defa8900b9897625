"""One session as entries and branches, on top of the records that its store holds."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pageout import progress
from pageout.archive.branch import Branch
from pageout.archive.packing import Packer, unpack
from pageout.archive.records import FORMAT_VERSION, EntryRecord, Jump, Outline, Record, SessionInfo, SessionRecord
from pageout.conversation.entry import Entry
from pageout.conversation.kept_out import keeping_out
from pageout.errors import StoreError
from pageout.projects import in_main_worktree
from pageout.protocols import Connection
from pageout.wires.fields import body_at, has_body, text_as_body, with_body

_ENTRIES_PER_READ = 500
# What a record can raise whose block is valid JSON of the wrong shape.
_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError)


class ErasedMeanwhile(StoreError):
    """`forget` or `gc` replaced a session's records, so what was read of them must not be written back."""


class Transcript:
    """`project` and `host` are recorded if this starts the session."""

    def __init__(
        self, connection: Connection, name: str, project: str | None = None, host: str = "", will_write: bool = False
    ) -> None:
        self.connection = connection
        self.name = name
        self.stored = connection.session(name, will_write)
        self.packer = Packer(connection.store)
        self.forgotten = self.packer.forgotten
        self._header = SessionRecord(type="session", version=FORMAT_VERSION, name=name, project=project, host=host)
        self._read_in_part: set[int] = set()

    @property
    def info(self) -> SessionInfo:
        return self.stored.info

    @property
    def exists(self) -> bool:
        return self.info.size > 0

    @property
    def project(self) -> str | None:
        """The one that it was started in."""
        if self.exists:
            return in_main_worktree(self.info.project, self.connection.store)
        return self._header["project"]

    def sibling(self, name: str) -> "Transcript":
        """Another session of the same store."""
        return Transcript(self.connection, name)

    @contextmanager
    def writing(self) -> Iterator[None]:
        id_before = self.info.id
        with self.stored.writing():
            if id_before and self.info.id != id_before:
                raise ErasedMeanwhile(f"Session {self.name} was changed by `pageout forget` or `gc`. Try again.")
            # `forget --text` waits for the writers that began before it, and later ones must know its text.
            self.forgotten.refresh()
            with keeping_out(self.forgotten):
                yield

    def note_read(self) -> None:
        """Reading is use, which `gc` goes by."""
        if self.exists:
            self.connection.store.note_read(self.name)

    def append(self, records: Sequence[Record]) -> None:
        """Store records and the media that they name. Call it inside `writing`."""
        if not records:
            return
        if not self.exists:
            records = [self._header, *records]
        self.packer.save_blobs()
        self.stored.append(records)

    def heal_header(self) -> None:
        """Store the session's name again, with this caller's project and host. Call it inside `writing`."""
        self.stored.append([self._header])

    def branch(self, head: int | None = None, drafted: Iterable[Jump] = ()) -> Branch:
        """The branch that ends at `head`, or else the current one."""
        if head is None:
            head = self.info.head
        return Branch(head, [*self.stored.jumps(), *drafted], self.info.expired)

    def entries(self, numbers: Iterable[int], media: bool = False) -> dict[int, Entry]:
        """Those of the entries that can be read, by number."""
        return {entry.number: entry for entry in self._entries(self.stored.entry_records(numbers), media)}

    def not_whole(self, numbers: Iterable[int]) -> list[int]:
        """Those of the entries that damage has cost all or a part of, in order."""
        wanted = set(numbers)
        if not wanted:
            return []
        self._read_in_part -= wanted
        readable = {entry.number for entry in self._entries(self.stored.entry_records(wanted), media=True)}
        return sorted(wanted - (readable - self._read_in_part))

    def walk(self, runs: Iterable[tuple[int, int]], media: bool = False) -> Iterator[Entry]:
        """The entries of each run, from its first number to its last."""
        for first, last in runs:
            for start in range(first, min(last, self.info.last) + 1, _ENTRIES_PER_READ):
                progress.report("Reading the archive")
                end = min(last, start + _ENTRIES_PER_READ - 1)
                yield from self._entries(self.stored.entry_records_between(start, end), media)

    def _entries(self, records: Iterable[EntryRecord], media: bool) -> Iterator[Entry]:
        for record in records:
            try:
                entry = self._entry(record, media)
            except _WRONG_SHAPE:
                self.stored.note_unreadable(record["n"])
                continue
            yield entry

    def _entry(self, record: EntryRecord, media: bool) -> Entry:
        if "same" in record:
            self._fill_in_repeat(record)
        if record.get("healed") == "quote":
            self._note_read_in_part(record["n"])
        if media and not self.packer.fill_in_media(record):
            self._note_read_in_part(record["n"])
            return _without_media(unpack(record))
        return unpack(record)

    def _fill_in_repeat(self, record: EntryRecord) -> None:
        """Put back a long text that was stored as a pointer to an earlier entry."""
        key, number = record.pop("same")
        for original in self.stored.entry_records_between(number, number):
            if has_body(original["block"], key):
                record["block"] = with_body(record["block"], key, body_at(original["block"], key))
                return
        remark = f"[This text repeats that of po:{number}, which is damaged in the archive.]"
        record["block"] = with_body(record["block"], key, text_as_body(record["block"], key, remark))
        self._note_read_in_part(record["n"])

    def _note_read_in_part(self, number: int) -> None:
        self._read_in_part.add(number)
        self.stored.note_unreadable(number)

    def parent_of(self, number: int) -> int:
        return self._outline(number).parent

    def hash_of(self, number: int) -> str:
        return self._outline(number).hash

    def tool_of(self, number: int) -> str:
        """The tool of a call, or of a result's call."""
        return self._outline(number).tool

    def call_of(self, result: int) -> int:
        return self._outline(result).call

    def kind_of(self, number: int) -> str:
        return self._outline(number).kind

    def is_in_a_history(self, number: int) -> bool:
        """Whether the entry exists and is no aside."""
        return not self._outline(number).aside

    def _outline(self, number: int) -> Outline:
        outline = self.stored.outline(number)
        if outline is None:
            return Outline(parent=0, aside=True, hash="", kind="other", tool="", call=0)
        return outline

    def newest_hashed(self, hash_: str) -> int:
        """The newest entry with this hash, or 0."""
        return max((number for number, _ in self.stored.entries_hashed(hash_)), default=0)

    def state(self, key: str) -> Any:
        return self.stored.mark("state", key)

    def head_after_row(self, key: str) -> int | None:
        """Where the branch ended after a row of a host's log. None if the row was never read."""
        head: int | None = self.stored.mark("row", key)
        return head

    def original_of(self, stand_in: str) -> str:
        """The hash of the entry that a receipt or excerpt with this hash stands for. Empty if there is none."""
        if not self.exists:
            return ""
        original: str | None = self.stored.mark("stand-in", stand_in)
        if original is None:
            return ""
        return original


def _without_media(entry: Entry) -> Entry:
    """Text in place of a block whose media are lost, since no API takes an empty image."""
    text = f"{entry.text}\n[The media of po:{entry.number} are missing or damaged in the archive.]".strip()
    if entry.kind == "result":
        return entry.shortened_to(text)
    if entry.by_model:
        return Entry("assistant", entry.role, text, opens=entry.opens, number=entry.number)
    return Entry("context", entry.role, text, opens=entry.opens, number=entry.number)
