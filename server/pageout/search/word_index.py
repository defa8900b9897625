"""Keep the full-text table, and the table of changed files, up with the archive.

This runs when a search needs it, so that archiving a turn costs no more than the append.
"""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.heuristics.actions import action_of, own_tool
from pageout.search.terms import indexed, traits
from pageout.stores.local.index import transaction
from pageout.stores.local.indexing import storable

CHUNK_CHARS = 2_400
# Each chunk reaches into the next, so that no word is lost on an edge.
OVERLAP = 100
KINDS: tuple[Kind, ...] = get_args(Kind)
PROSE: tuple[Kind, ...] = ("user", "assistant")
SESSION_SHIFT, NUMBER_SHIFT, CHUNK_SHIFT = 42, 18, 4
NUMBER_MASK = 0xFFFFFF
_BATCH_CHARS = 2 * 2**20


class Place(NamedTuple):
    """A chunk of an entry. It is packed into the row id, so that one session's rows are one range."""

    session: int
    number: int
    chunk: int
    kind: int

    @classmethod
    def of(cls, rowid: int) -> "Place":
        return cls(
            rowid >> SESSION_SHIFT, rowid >> NUMBER_SHIFT & NUMBER_MASK, rowid >> CHUNK_SHIFT & 0x3FFF, rowid & 15
        )

    @property
    def rowid(self) -> int:
        return self.session << SESSION_SHIFT | self.number << NUMBER_SHIFT | self.chunk << CHUNK_SHIFT | self.kind


def file_name(path: str) -> str:
    return storable(path.replace("\\", "/").rpartition("/")[2])


def update_words(transcript: Transcript) -> None:
    row, db = transcript.row, transcript.db
    while row.worded < row.last:
        words, changes, through = _next_batch(transcript)
        with transaction(db):
            # Another process may have indexed the same entries meanwhile.
            if db.execute(
                "update sessions set worded = ? where id = ? and worded = ?", [through, row.id, row.worded]
            ).rowcount:
                db.executemany("insert into words (rowid, text) values (?, ?)", words)
                db.executemany("insert or ignore into changes values (?, ?, ?, ?)", changes)
            row.worded = next(db.execute("select worded from sessions where id = ?", [row.id]), [row.last])[0]


def _next_batch(transcript: Transcript) -> tuple[list[tuple[int, str]], list[tuple[int, str, int, str]], int]:
    row = transcript.row
    words: list[tuple[int, str]] = []
    changes: list[tuple[int, str, int, str]] = []
    chars = 0
    for entry in transcript.walk([(row.worded + 1, row.last)]):
        if not is_pageouts_own(transcript, entry):
            words += _chunks(row.id, entry)
        if entry.kind == "call" and (action := action_of(entry)).effect in ("edit", "write"):
            changes += [(row.id, file_name(path), entry.number, storable(path)) for path in action.paths]
        if (chars := chars + len(entry.text)) > _BATCH_CHARS:
            return words, changes, entry.number
    return words, changes, row.last


def is_pageouts_own(transcript: Transcript, entry: Entry) -> bool:
    """A search must not find earlier searches."""
    if entry.kind == "result":
        return any(own_tool(tool) for (tool,) in transcript.select("tool", "n = ?", entry.number))
    return entry.kind == "call" and own_tool(entry.tool) is not None


def _chunks(session: int, entry: Entry) -> Iterator[tuple[int, str]]:
    text, kind = entry.readable(), KINDS.index(entry.kind)
    for chunk, start in enumerate(range(0, min(len(text), CHUNK_CHARS * 0x4000), CHUNK_CHARS)):
        terms = indexed(text[start : start + CHUNK_CHARS + OVERLAP])
        yield Place(session, entry.number, chunk, kind).rowid, terms + (traits(text) if entry.kind in PROSE else "")
