"""Records on their way into a transcript. They can be read before they are committed, which previews rely on."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import filterfalse
from typing import Any, cast

from pageout.archive.branch import Branch
from pageout.archive.fingerprints import digest, fingerprint
from pageout.archive.packing import is_stored_as_it_is, unpack
from pageout.archive.records import EntryPosition, EntryRecord, HeadRecord, Jump, MarkRecord, Record
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.conversation.notes import Note
from pageout.wires.fields import body_at, body_path, with_body

_LEAST_REPEAT_CHARS = 1_000


class Draft:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.head = transcript.info.head
        self.last = transcript.info.last
        self.chars = 0
        """About how much waits to be committed."""
        self._recorded_head = self.head
        self._pending: list[Record] = []
        self._records: dict[int, EntryRecord] = {}
        self._unpacked: dict[int, Entry] = {}
        self._bodies: dict[str, int] = {}
        self._jumps: list[Jump] = []
        self._branch = Branch(0, [])
        self._branch_made_at: tuple[int, int] | None = None

    def add(self, entry: Entry, aside: bool = False, row: str = "", hash_: str = "") -> int:
        """Give `entry` the next number. An aside hangs off the branch without becoming part of the history.

        `hash_` is its fingerprint, if the caller has that.
        """
        self.last += 1
        number = self.last
        hash_ = hash_ or fingerprint(entry)
        position: EntryPosition = {"type": "entry", "n": number, "parent": self.head, "hash": hash_}
        if aside:
            position["aside"] = True
        if row:
            position["row"] = row
        record = cast(EntryRecord, {**position, **self.transcript.packer.pack(entry)})
        self._records[number] = record
        if is_stored_as_it_is(entry, record):
            entry.number = number
            self._unpacked[number] = entry
        if not aside and len(entry.text) >= _LEAST_REPEAT_CHARS:
            record = self._without_repeat(record)
        if not aside and self.head != self._recorded_head:
            # Should the entry's own record be damaged, this still tells where its branch starts.
            self._pending.append(HeadRecord(type="head", n=self.head))
        self._pending.append(record)
        if aside or self.head != number - 1:
            self._jumps.append((number, self.head, aside))
        if not aside:
            self.head = self._recorded_head = number
        self.chars += len(entry.text) + entry.hidden_tokens
        return number

    def add_late(self, aside: Entry) -> None:
        """Commit an aside after the lock was let go, when others may have written in between."""
        self.last = self.transcript.info.last
        self.add(aside, aside=True)
        self.commit()

    def add_note(self, note: Note) -> None:
        """Add a note unless it repeats the newest: a host passes the agent's `notes` on when it compacts."""
        entry = note.entry()
        newest = self.asides("note", newest=1)
        if not newest or newest[0].block != self.transcript.packer.pack(entry)["block"]:
            self.add(entry, aside=True)

    def add_record(self, record: Record) -> None:
        """Add a record that is no entry."""
        self._pending.append(record)

    def set_state(self, key: str, value: Any) -> None:
        self.add_record(MarkRecord(type="state", key=key, value=value))

    def _without_repeat(self, record: EntryRecord) -> EntryRecord:
        """A long body that this branch already holds is stored as a pointer to it."""
        block = record["block"]
        key = body_path(block)
        if key is None or "blobs" in record:
            return record
        body = digest(f"{key}{body_at(block, key)}")
        earlier = self._newest_with_body(body)
        if earlier and earlier in self.branch and self._can_be_read(earlier):
            return {**record, "block": with_body(block, key, ""), "same": [key, earlier]}
        self._bodies[body] = record["n"]
        return {**record, "body": body}

    def _can_be_read(self, number: int) -> bool:
        return number in self._records or any(self.transcript.stored.entry_records([number]))

    def _newest_with_body(self, body: str) -> int:
        if body in self._bodies:
            return self._bodies[body]
        if not self.transcript.exists:
            return 0
        return self.transcript.stored.newest_with_body(body)

    def commit(self) -> None:
        """Store what was added. Call it inside `writing`."""
        if self.head != self._recorded_head:
            self._pending.append(HeadRecord(type="head", n=self.head))
        self.transcript.append(self._pending)
        self._pending = []
        self._jumps = []
        self._recorded_head = self.head
        self.chars = 0

    @property
    def branch(self) -> Branch:
        """The branch as drafted."""
        if self._branch_made_at != (self.head, self.last):
            self._branch = self.transcript.branch(self.head, self._jumps)
            self._branch_made_at = (self.head, self.last)
        return self._branch

    def entries(self, numbers: Iterable[int], media: bool = False) -> dict[int, Entry]:
        """Stored and drafted entries, by number."""
        wanted = list(numbers)
        found = self.transcript.entries(filterfalse(self._records.__contains__, wanted), media)
        for number in wanted:
            if number in self._records:
                found[number] = self._drafted_entry(number, media)
        return found

    def _drafted_entry(self, number: int, media: bool = False) -> Entry:
        record = self._records[number]
        if media and "blobs" in record:
            copy = deepcopy(record)
            self.transcript.packer.fill_in_media(copy)
            return unpack(copy)
        if number not in self._unpacked:
            self._unpacked[number] = unpack(record)
        return self._unpacked[number]

    def walk(self, after: int) -> Iterator[Entry]:
        """The branch past one of its entries."""
        for first, last in self.branch.after(after):
            yield from self.between(first, last)

    def between(self, first: int, last: int) -> Iterator[Entry]:
        """The entries with these numbers, on any branch. Those of this draft are not read from the store."""
        first_drafted = next(iter(self._records), self.last + 1)
        yield from self.transcript.walk([(first, min(last, first_drafted - 1))])
        for number in range(max(first, first_drafted), last + 1):
            if number in self._records:
                yield self._drafted_entry(number)

    def asides(self, kind: Kind, newest: int = 0) -> list[Entry]:
        """The branch's asides of one kind, oldest first. With `newest`, only that many."""
        of_kind = set(self.transcript.stored.jumps_of_kind(kind))
        for number, record in self._records.items():
            if record["kind"] == kind:
                of_kind.add(number)
        found = self.entries(sorted(self.branch.asides & of_kind)[-newest:])
        return [found[number] for number in sorted(found)]
