"""Keep the store's chunks, and its list of changed files, up with the archive.

This runs when a search needs it, so that archiving a turn costs no more than the append.
"""

from collections.abc import Iterator

from pageout.archive.chunks import KINDS, MOST_CHUNKS, Chunk
from pageout.archive.records import FileChange
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.heuristics.actions import action_of, own_tool
from pageout.search.terms import index_terms, speaker_terms, traits
from pageout.search.users_words import is_users_reply

CHUNK_CHARS = 2_400
# Each chunk reaches into the next, so that no word is lost on an edge.
OVERLAP_CHARS = 100
DIALOGUE: tuple[Kind, ...] = ("user", "assistant")
_BATCH_CHARS = 2 * 2**20


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def update_words(transcript: Transcript) -> None:
    """Make all of a session's entries searchable."""
    while transcript.info.searchable < transcript.info.last:
        _add_next_batch(transcript)


def _add_next_batch(transcript: Transcript) -> None:
    info = transcript.info
    chunks: list[tuple[int, str]] = []
    changes: list[FileChange] = []
    through = info.last
    chars = 0
    for entry in transcript.walk([(info.searchable + 1, info.last)]):
        if not is_pageouts_own(transcript, entry):
            chunks += _chunks(info.id, entry, entry.kind)
        if is_users_reply(transcript, entry):
            chunks += _chunks(info.id, entry, "user")
        if entry.kind == "call":
            changes += _changes(entry)
        chars += len(entry.text)
        if chars > _BATCH_CHARS:
            through = entry.number
            break
    transcript.stored.add_to_search(through, chunks, changes)


def is_pageouts_own(transcript: Transcript, entry: Entry) -> bool:
    """Whether it is a call or result of one of Pageout's tools. A search must not find earlier searches."""
    if entry.kind == "result":
        return own_tool(transcript.tool_of(entry.number)) is not None
    return entry.kind == "call" and own_tool(entry.tool) is not None


def _chunks(session: int, entry: Entry, kind: Kind) -> Iterator[tuple[int, str]]:
    text = entry.readable()
    shared_terms = ""
    if entry.kind in DIALOGUE:
        shared_terms = traits(text) + speaker_terms(entry.speaker)
    for position, start in enumerate(range(0, len(text), CHUNK_CHARS)[:MOST_CHUNKS]):
        terms = index_terms(text[start : start + CHUNK_CHARS + OVERLAP_CHARS])
        yield Chunk(session, entry.number, position, KINDS.index(kind)).id, terms + shared_terms


def _changes(call: Entry) -> Iterator[FileChange]:
    action = action_of(call)
    if action.effect in ("edit", "write"):
        for path in action.paths:
            yield FileChange(file_name(path), call.number, path)
