"""The local `ChunkIndex`, on SQLite's full-text table. A row id is a chunk's id, counted down from the highest."""

import json
import sqlite3
from collections.abc import Sequence

from pageout.archive.chunks import (
    ALL_IDS,
    KIND_MASK,
    KINDS,
    NUMBER_MASK,
    NUMBER_SHIFT,
    SESSION_SHIFT,
    ids_of_session,
)
from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.stores.deriving import tool_key
from pageout.stores.local.index import transaction

# Each write adds a segment to the table, and FTS5 merges them. Merging seldom is faster for writing, and merging
# often for searching.
_FOR_SEARCHING = {"automerge": 4, "crisismerge": 64}
_FOR_WRITING = {"automerge": 64, "crisismerge": 128, "hashsize": 8 * 2**20}
_MANY_CHUNKS = 200
_LEAST_SEGMENTS_MERGED = 16
_PAGES_PER_TRANSACTION = 500

# A search wants the newest first, and FTS5 reads forwards up to six times as fast as backwards.
_HIGHEST = ALL_IDS.stop
_CHUNK_ID = f"({_HIGHEST} - words.rowid)"


def add_chunks(db: sqlite3.Connection, chunks: Sequence[tuple[int, str]]) -> None:
    options = _FOR_WRITING if len(chunks) >= _MANY_CHUNKS else _FOR_SEARCHING
    db.executemany("insert into words (words, rank) values (?, ?)", options.items())
    # FTS5 starts a new segment whenever a row id is lower than the one before.
    db.executemany(f"insert into words (rowid, text) values ({_HIGHEST} - ?, ?)", reversed(chunks))


def merge_segments(db: sqlite3.Connection) -> None:
    """Merge wherever many segments of one size have piled up. Other writers get a turn after each step."""
    db.execute("insert into words (words, rank) values ('usermerge', ?)", [_LEAST_SEGMENTS_MERGED])
    while True:
        changes_before = db.total_changes
        with transaction(db):
            db.execute("insert into words (words, rank) values ('merge', ?)", [_PAGES_PER_TRANSACTION])
        # The command itself counts as one change.
        if db.total_changes <= changes_before + 1:
            return


class LocalChunkIndex:
    def __init__(
        self, db: sqlite3.Connection, sessions: Sequence[SessionInfo], kinds: Sequence[Kind], tool: str | None
    ) -> None:
        self._db = db
        ids = sorted(info.id for info in sessions)
        self._start = ids_of_session(ids[0]).start
        self._stop = ids_of_session(ids[-1]).stop
        self._values: dict[str, object] = {"ids": json.dumps(ids)}
        conditions = [f"rowid > {_HIGHEST} - :stop and rowid <= {_HIGHEST} - :start"]
        has_gaps = ids[-1] - ids[0] >= len(ids)
        if has_gaps:
            conditions.append(f"{_CHUNK_ID} >> {SESSION_SHIFT} in (select value from json_each(:ids))")
        if kinds:
            codes = ", ".join(str(KINDS.index(kind)) for kind in kinds)
            conditions.append(f"{_CHUNK_ID} & {KIND_MASK} in ({codes})")
        if tool:
            self._values["tool"] = tool_key(tool)
            conditions.append(
                f"exists (select 1 from entries where session = {_CHUNK_ID} >> {SESSION_SHIFT}"
                f" and n = {_CHUNK_ID} >> {NUMBER_SHIFT} & {NUMBER_MASK}"
                " and substr('_' || lower(tool), -length(:tool)) = :tool)"
            )
        self._where = " and ".join(conditions)

    def matching(
        self, terms: Sequence[str], limit: int, require_all: bool = False, within: range = ALL_IDS
    ) -> list[int]:
        if not terms:
            return []
        operator = " AND " if require_all else " OR "
        return self._select(operator.join(map(_quoted, terms)), limit, within)

    def starting_with(self, prefix: str, limit: int) -> list[int]:
        return self._select(_quoted(prefix) + "*", limit, ALL_IDS)

    def _select(self, expression: str, limit: int, within: range) -> list[int]:
        rows = f"select {_CHUNK_ID} as id from words where words match :match and {self._where} order by rowid"
        values = {
            "match": expression,
            "limit": limit,
            "start": max(self._start, within.start),
            "stop": min(self._stop, within.stop),
        }
        # One JSON array is much faster to fetch than thousands of rows.
        sql = f"select json_group_array(id) from ({rows} limit :limit)"
        (found,) = self._db.execute(sql, self._values | values).fetchone()
        chunk_ids: list[int] = json.loads(found)
        return chunk_ids


def _quoted(term: str) -> str:
    """So that nothing in a term can act as syntax."""
    return '"' + term.replace('"', '""') + '"'
