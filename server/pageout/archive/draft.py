"""Records on their way into a transcript. They can be read before they are committed, which previews rely on."""

from collections.abc import Iterable, Iterator
from copy import deepcopy

from pageout.archive.branch import Branch
from pageout.archive.fingerprints import digest, fingerprint
from pageout.archive.packing import unpack
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.stores.local.archive_file import Record

_BODY_KEYS = ("content", "output", "text")
_REPEAT_CHARS = 1_000


class Draft:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.head, self.last = transcript.row.head, transcript.row.last
        self._written_head = self.head
        self._pending: list[Record] = []
        self._entries: dict[int, Record] = {}
        self._unpacked_entries: dict[int, Entry] = {}
        self._bodies: dict[str, int] = {}
        self._jumps: list[tuple[int, int, bool]] = []
        self._branch = (-1, -1), Branch(0, [])
        self.chars = 0

    def add(self, entry: Entry, aside: bool = False, row: str = "") -> int:
        """Give `entry` the next number. An aside hangs off the branch without becoming part of the history."""
        self.last = number = self.last + 1
        record: Record = {"type": "entry", "n": number, "parent": self.head, "hash": fingerprint(entry)}
        if aside:
            record["aside"] = True
        if row:
            record["row"] = row
        self._entries[number] = record = record | self.transcript.packer.pack(entry)
        self._pending.append(record if aside or len(entry.text) < _REPEAT_CHARS else self._once(record))
        if aside or self.head != number - 1:
            self._jumps.append((number, self.head, aside))
        if not aside:
            self.head = self._written_head = number
        self.chars += len(entry.text) + entry.hidden_tokens
        return number

    def add_late(self, aside: Entry) -> None:
        """Commit an aside after the lock was let go, when others may have written in between."""
        self.last = self.transcript.row.last
        self.add(aside, aside=True)
        self.commit()

    def _once(self, record: Record) -> Record:
        """A long body that this branch already holds is stored as a pointer to it."""
        block = record["block"]
        key = next((key for key in _BODY_KEYS if key in block), None) if isinstance(block, dict) else None
        if key is None or "blobs" in record:
            return record
        body = digest(key + (block[key] if isinstance(block[key], str) else repr(block[key])))
        earlier = self._bodies.get(body) or self._stored_body(body)
        if earlier and earlier in self.branch:
            return {**record, "block": {**block, key: ""}, "same": [key, earlier]}
        self._bodies[body] = record["n"]
        return {**record, "body": body}

    def _stored_body(self, body: str) -> int:
        sql = "select max(n) from entries indexed by by_body where session = ? and body = ?"
        return self.transcript.db.execute(sql, [self.transcript.row.id, body]).fetchone()[0] or 0

    def note(self, record: Record) -> None:
        self._pending.append(record)

    def commit(self) -> None:
        if self.head != self._written_head:
            self._pending.append({"type": "head", "n": self.head})
        self.transcript.append(self._pending)
        self._pending, self._jumps, self._written_head, self.chars = [], [], self.head, 0

    @property
    def branch(self) -> Branch:
        """The branch as drafted."""
        if self._branch[0] != (self.head, self.last):
            self._branch = (self.head, self.last), self.transcript.branch(self.head, self._jumps)
        return self._branch[1]

    def entries(self, numbers: Iterable[int], media: bool = False) -> dict[int, Entry]:
        wanted = list(numbers)
        stored = self.transcript.entries((n for n in wanted if n not in self._entries), media)
        return stored | {n: self._unpacked(n, media) for n in wanted if n in self._entries}

    def _unpacked(self, number: int, media: bool = False) -> Entry:
        record = self._entries[number]
        if media and "blobs" in record:
            return unpack(self.transcript.packer.with_media(deepcopy(record)))
        if number not in self._unpacked_entries:
            self._unpacked_entries[number] = unpack(record)
        return self._unpacked_entries[number]

    def walk(self, after: int) -> Iterator[Entry]:
        """The branch past one of its entries."""
        first_drafted = min(self._entries, default=self.last + 1)
        for first, last in self.branch.after(after):
            yield from self.transcript.walk([(first, min(last, first_drafted - 1))])
            yield from (self._unpacked(n) for n in range(max(first, first_drafted), last + 1) if n in self._entries)

    def asides(self, kind: str, newest: int = 0) -> list[Entry]:
        sql = "select n from entries indexed by jumps where session = ? and (parent != n - 1 or aside) and kind = ?"
        stored = [n for (n,) in self.transcript.db.execute(sql, [self.transcript.row.id, kind])]
        drafted = [n for n, record in self._entries.items() if record["kind"] == kind]
        found = self.entries(sorted(self.branch.asides & {*stored, *drafted})[-newest:])
        return [found[number] for number in sorted(found)]
