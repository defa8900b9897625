"""What is derived from a session's records, held in the process. So no question about an entry costs a round trip.

A catalog is checked against the database whenever its session is opened or locked, and gets what other workers added.
"""

import json
import os
import threading
from bisect import bisect_left, insort
from collections import defaultdict

from pageout.archive.records import LINK_CHARS, Jump, Link, Outline, SessionInfo
from pageout.conversation.entry import Kind
from pageout.stores.deriving import UNREADABLE_ENTRY, Deriver, storable
from pageout.stores.lines import Parsed

_MOST_RECORDS_CACHED = 200_000
# An empty catalog takes about as much room as this many records.
_LEAST_WEIGHT = 10


class Catalog(Deriver):
    def __init__(self, key: int) -> None:
        super().__init__(SessionInfo())
        self.key = key
        self.records = 0
        """How many it covers."""
        self.stamp = 0
        """That of the last record which it covers."""
        self.outlines: dict[int, Outline] = {}
        self.bodies: dict[str, int] = {}
        # JSON, so that no caller can change what the next one gets.
        self.marks: dict[str, dict[str, str]] = defaultdict(dict)
        self.checkpoints: dict[int, tuple[str, str]] = {}
        """By number, the hash and the record."""
        self._links: list[Link] = []
        self._jumps: dict[int, Jump] = {}
        self._by_link: dict[str, list[int]] = {}

    def extend(self, summaries: str, records: int, stamp: int) -> None:
        """Add the summaries that bring it to this number of records."""
        # If this is interrupted, the next check fails.
        self.stamp = 0
        for summary in json.loads(f"[{summaries}]"):
            self.add(summary, is_first=not self.records)
            self.records += 1
        self.records, self.stamp = records, stamp

    def has_entry(self, number: int) -> bool:
        return number in self.outlines

    def newest_call(self, link: str) -> tuple[int, str]:
        calls = [number for number, kind in self.entries_hashed(link) if kind == "call"]
        if not calls:
            return 0, ""
        return max(calls), self.outlines[max(calls)].tool

    def put_entry(self, number: int, outline: Outline, record: Parsed) -> None:
        if number in self.outlines:
            self._remove_entry(number)
        self.outlines[number] = outline
        insort(self._links, (number, outline.parent, outline.hash, outline.kind, outline.aside))
        self._by_link.setdefault(outline.hash[:LINK_CHARS], []).append(number)
        if outline.aside or outline.parent != number - 1:
            self._jumps[number] = (number, outline.parent, outline.aside)
        if "body" in record:
            self.bodies[record["body"]] = max(number, self.bodies.get(record["body"], 0))

    def _remove_entry(self, number: int) -> None:
        del self._links[bisect_left(self._links, (number,))]
        self._by_link[self.outlines[number].hash[:LINK_CHARS]].remove(number)
        self._jumps.pop(number, None)
        self.bodies = {body: holder for body, holder in self.bodies.items() if holder != number}

    def put_checkpoint(self, record: Parsed) -> None:
        self.checkpoints[record["number"]] = (record["hash"], json.dumps(record))

    def put_mark(self, kind: str, key: str, value: object) -> None:
        self.marks[kind][storable(key)] = json.dumps(value)

    def unmark_skipped_numbers(self) -> None:
        marks = self.marks[UNREADABLE_ENTRY]
        self.marks[UNREADABLE_ENTRY] = {key: marks[key] for key in marks if int(key) in self.outlines}

    def links_from(self, first: int) -> list[Link]:
        return self._links[bisect_left(self._links, (first,)) :]

    def jumps(self) -> list[Jump]:
        return sorted(self._jumps.values())

    def entries_hashed(self, prefix: str) -> list[tuple[int, Kind]]:
        """In order of hash and number."""
        numbers = self._by_link.get(prefix[:LINK_CHARS], [])
        if len(prefix) < LINK_CHARS:
            numbers = list(self.outlines)
        found = []
        for number in numbers:
            outline = self.outlines[number]
            if outline.hash.startswith(prefix):
                found.append((outline.hash, number, outline.kind))
        return [(number, kind) for _, number, kind in sorted(found)]


class Catalogs:
    """Those used last, by tenant and stem. A thread takes one out while it uses it, so no two threads share one."""

    def __init__(self) -> None:
        self._start_empty()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_empty)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, str], Catalog] = {}
        self._weight = 0

    def take(self, tenant: str, stem: str) -> Catalog | None:
        with self._lock:
            return self._remove((tenant, stem))

    def keep(self, tenant: str, stem: str, catalog: Catalog) -> None:
        with self._lock:
            self._remove((tenant, stem))
            while self._kept and self._weight + catalog.records > _MOST_RECORDS_CACHED:
                self._remove(next(iter(self._kept)))
            self._kept[tenant, stem] = catalog
            self._weight += catalog.records + _LEAST_WEIGHT

    def _remove(self, name: tuple[str, str]) -> Catalog | None:
        catalog = self._kept.pop(name, None)
        if catalog:
            self._weight -= catalog.records + _LEAST_WEIGHT
        return catalog
