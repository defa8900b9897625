"""The `StoredSession` on PostgreSQL."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from pageout.archive.chunks import Chunk
from pageout.archive.records import CheckpointRecord, EntryRecord, FileChange, Jump, Link, Outline, Record, RecordDamage
from pageout.conversation.entry import Kind
from pageout.protocols import Footprint
from pageout.stores.deriving import HEALED_RECORD, UNREADABLE_ENTRY, is_of_tool, storable
from pageout.stores.lines import BLOCK_OPENS, Parsed, parse, spellings_of
from pageout.stores.postgres.chunk_index import Lexemes, tool_column
from pageout.stores.postgres.database import NO_WAIT_FOR_DISK
from pageout.stores.postgres.rows import key_of
from pageout.stores.postgres.session_writer import SessionWriter

_RECORDS_PER_QUERY = 500
_OTHER_DAMAGE = "damaged record"

# If the key has gone, the ledger may hold what was erased meanwhile.
_PUT_LEDGER = f"""
with dropped as (
    delete from pageout.ledgers where session = %(session)s and through in (
        select through from pageout.ledgers where session = %(session)s and through <> %(through)s
        order by written desc offset %(keep)s - 1)
)
insert into pageout.ledgers (session, through, content)
select key, %(through)s, %(ledger)b from pageout.sessions where key = %(session)s for key share
on conflict (session, through) do update set content = excluded.content, written = excluded.written
returning {NO_WAIT_FOR_DISK}
"""
_ADD_TO_SEARCH = f"""
with claimed as (
    update pageout.sessions set searchable = %(through)s where key = %(session)s and searchable = %(before)s
    returning key, tenant
), chunks as (
    insert into pageout.chunks
    select key, tenant, id, tool, array_to_tsvector(string_to_array(terms, ' '))
    from claimed, json_to_recordset(%(chunks)s::json) as given (id bigint, tool text, terms text)
), changes as (
    insert into pageout.changes
    select key, file, entry, path
    from claimed, json_to_recordset(%(changes)s::json) as given (file text, entry integer, path text)
    on conflict do nothing
)
select {NO_WAIT_FOR_DISK} from claimed
"""
_HOLDING = """
select entry from pageout.records
where session = %s and entry is not null and strpos(substr(line, strpos(line, %s)), %s) > 0
order by position desc
"""
_BLOB_NAMES = "select unnest(blobs) from pageout.records where session = %s and blobs is not null"


class PostgresSession(SessionWriter):
    def records(self) -> Iterator[Record]:
        for _, parsed in self._parsed_lines():
            if "type" in parsed:
                yield cast(Record, parsed)

    def _parsed_lines(self) -> Iterator[tuple[int | None, Parsed]]:
        """Each with the number of its entry, if it is one."""
        sql = (
            "select position, entry, line from pageout.records where session = %s and position > %s"
            " order by position limit %s"
        )
        key, position = self._key, 0
        while True:
            found = self._lease.ask(sql, [key, position, _RECORDS_PER_QUERY])
            for _, number, line in found:
                yield number, parse(line.encode())
            if found:
                position = found[-1][0]
            if len(found) < _RECORDS_PER_QUERY:
                break
        if position < self._records_at_opening:
            self._check_not_replaced()

    def entry_records(self, numbers: Iterable[int]) -> Iterator[EntryRecord]:
        possible = [number for number in sorted(set(numbers)) if self._may_have(number)]
        for number, line in self._lines.of(possible):
            parsed = parse(line) if line else {}
            if parsed.get("type") == "entry" and parsed["n"] == number:
                yield cast(EntryRecord, parsed)
            elif line or self._catalog.has_entry(number):
                self._check_not_replaced()
                self.note_unreadable(number)

    def _may_have(self, number: int) -> bool:
        if self._loaded:
            return self._loaded.has_entry(number)
        return 0 < number <= self.info.last

    def entry_records_between(self, first: int, last: int) -> Iterator[EntryRecord]:
        return self.entry_records(range(max(first, 0), min(last, self.info.last) + 1))

    def note_unreadable(self, number: int) -> None:
        self._catalog.mark_unreadable(number)

    def damage(self, reread: bool = False) -> RecordDamage:
        if not self._key:
            return RecordDamage([])
        if reread:
            self._reread()
        catalog = self._catalog
        entries = sorted(map(int, catalog.marks[UNREADABLE_ENTRY]))
        others = int(catalog.marks[_OTHER_DAMAGE].get("", 0)) - len(catalog.marks[HEALED_RECORD])
        return RecordDamage(entries, max(others, 0))

    def _reread(self) -> None:
        """PostgreSQL guards against torn writes, but not against someone who edits or deletes a row."""
        catalog = self._catalog
        sound = 0
        unread = set(catalog.outlines)
        for number, parsed in self._parsed_lines():
            if parsed:
                sound += 1
                unread.discard(number)
        for number in unread:
            catalog.mark_unreadable(number)
        catalog.put_mark(_OTHER_DAMAGE, "", catalog.records - sound - len(catalog.marks[UNREADABLE_ENTRY]))

    def outline(self, number: int) -> Outline | None:
        return self._catalog.outlines.get(number)

    def links_from(self, first: int) -> list[Link]:
        return self._catalog.links_from(first)

    def jumps(self) -> list[Jump]:
        return self._catalog.jumps()

    def jumps_of_kind(self, kind: Kind) -> list[int]:
        outlines = self._catalog.outlines
        return [number for number, _, _ in self.jumps() if outlines[number].kind == kind]

    def entries_hashed(self, prefix: str) -> list[tuple[int, Kind]]:
        return self._catalog.entries_hashed(prefix)

    def newest_with_body(self, body: str) -> int:
        return self._catalog.bodies.get(body, 0)

    def mark(self, kind: str, key: str) -> Any:
        value = self._catalog.marks[kind].get(storable(key))
        if value is None:
            return None
        return json.loads(value)

    def checkpoints(self, *, number: int | None = None, hash: str | None = None) -> Iterator[CheckpointRecord]:
        for its_number, (its_hash, record) in sorted(self._catalog.checkpoints.items(), reverse=True):
            if number in (None, its_number) and hash in (None, its_hash):
                yield json.loads(record)

    def checkpoint_text(self, number: int) -> str | None:
        # Every turn asks for the one after the newest.
        if number > self._highest_text and number not in self._catalog.checkpoints:
            return None
        return self._connection.store.checkpoint_text(self._name, number)

    def remove_checkpoint_texts(self, number: int | None = None) -> None:
        sql = "delete from pageout.checkpoint_texts where tenant = %s and stem = %s and number = coalesce(%s, number)"
        self._lease.ask(sql, [self._tenant, self._stem, number])

    def checkpoint_location(self, number: int | None = None) -> str:
        # A tenant's model reads this, so it names no server.
        if number is None:
            return "the database, from which checkpoint_read gives each by its id"
        return f"the database (cp-{number})"

    def ledgers(self) -> list[tuple[int, bytes]]:
        sql = "select through, content from pageout.ledgers where session = %s order by through desc"
        return self._lease.ask(sql, [self._key])

    def put_ledger(self, through: int, ledger: bytes, keep: int) -> None:
        self._lease.ask(_PUT_LEDGER, {"session": self._key, "through": through, "ledger": ledger, "keep": keep})

    def add_to_search(self, through: int, chunks: Sequence[tuple[int, str]], changes: Sequence[FileChange]) -> None:
        changed = [{"file": key_of(name), "entry": entry, "path": json.dumps(path)} for name, entry, path in changes]
        values = {
            "session": self._key,
            "before": self.info.searchable,
            "through": through,
            "chunks": json.dumps(list(self._chunk_rows(chunks)), ensure_ascii=False),
            "changes": json.dumps(changed),
        }
        if self._lease.ask(_ADD_TO_SEARCH, values):
            self.info.searchable = through
            return
        now = self._lease.value("select searchable from pageout.sessions where key = %s", [self._key])
        # If its key has gone, the session was replaced meanwhile, and nothing of the old one is left to add.
        self.info.searchable = self.info.last if now is None else now

    def _chunk_rows(self, chunks: Sequence[tuple[int, str]]) -> Iterator[dict[str, object]]:
        lexemes = Lexemes(self._tenant)
        for chunk_id, terms in chunks:
            outline = self.outline(Chunk.of(chunk_id).number)
            tool = tool_column(outline.tool if outline else "")
            for row in lexemes.rows_of_chunk(self.info.id, terms):
                yield {"id": chunk_id, "tool": tool, "terms": row}

    def changes_to(self, file_name: str, after: int, limit: int) -> list[FileChange]:
        sql = (
            "select entry, path from pageout.changes where session = %s and file = %s and entry > %s"
            " order by entry desc limit %s"
        )
        found = self._lease.ask(sql, [self._key, key_of(file_name), after, limit])
        return [FileChange(file_name, entry, json.loads(path)) for entry, path in found]

    def entries_holding(self, text: str) -> Iterator[int]:
        for spelling in spellings_of(text):
            for (number,) in self._lease.ask(_HOLDING, [self._key, BLOCK_OPENS.decode(), spelling.decode()]):
                yield number

    def is_of_tool(self, number: int, tool: str) -> bool:
        return is_of_tool(self.outline(number), tool)

    def blob_names(self) -> set[str]:
        return {name for (name,) in self._lease.ask(_BLOB_NAMES, [self._key])}

    def footprint(self) -> Footprint:
        sql = f"select name, size from pageout.blobs where tenant = %s and name in ({_BLOB_NAMES})"
        blobs = dict(self._lease.ask(sql, [self._tenant, self._key]))
        sql = "select coalesce(sum(size), 0)::bigint from pageout.checkpoint_texts where tenant = %s and stem = %s"
        return Footprint(self.info.size + self._lease.value(sql, [self._tenant, self._stem]), blobs)
