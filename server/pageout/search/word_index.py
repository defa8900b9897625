"""Keep the store's chunks, and its list of changed files, up with the archive.

This runs when a search needs it, so that archiving a turn costs no more than the append.
"""

from collections.abc import Callable, Iterator

from pageout.archive.chunks import KINDS, Source, id_of_chunk
from pageout.archive.draft import Draft
from pageout.archive.records import FileChange
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.heuristics.actions import Action, own_tool
from pageout.heuristics.answers import is_refusal, reason_for_refusal
from pageout.search.chunking import chunk_texts, searched_text
from pageout.search.sources import DIALOGUE, Sources
from pageout.search.terms import QUESTION, TURN, has_line_numbers, index_terms, numbered_terms, prose_terms

_BATCH_CHARS = 4 * 2**20

_Cut = tuple[int, Callable[[str], str], str, str]
"""A chunk's id, what gives the terms of its text, that text, and its other terms."""


def file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def update_words(transcript: Transcript, draft: Draft | None = None) -> None:
    """Make all of a session's entries searchable. A `draft` that was just committed saves reading its entries back."""
    while transcript.info.searchable < transcript.info.last:
        _add_next_batch(transcript, draft or Draft(transcript))


def _add_next_batch(transcript: Transcript, draft: Draft) -> None:
    info = transcript.info
    sources = Sources(transcript)
    cuts: list[_Cut] = []
    changes: list[FileChange] = []
    through = info.last
    chars = 0
    for entry in draft.between(info.searchable + 1, info.last):
        for kind, source in sources.of(entry):
            cuts += _cuts(transcript, entry, kind, source, entry.number in sources.files_shown)
        if entry.kind == "call":
            changes += _changes(entry, sources.action_of(entry))
        chars += len(entry.text)
        if chars > _BATCH_CHARS:
            through = entry.number
            break
    # The processor is faster at this in a loop of its own.
    chunks = [(chunk_id, terms_of(text) + other_terms) for chunk_id, terms_of, text, other_terms in cuts]
    transcript.stored.add_to_search(through, sorted(chunks), changes)


def is_pageouts_own(transcript: Transcript, entry: Entry) -> bool:
    """Whether it is a call or result of one of Pageout's tools. A search must not find earlier searches."""
    if entry.kind == "result":
        return own_tool(transcript.tool_of(entry.number)) is not None
    return entry.kind == "call" and own_tool(entry.tool) is not None


def _cuts(transcript: Transcript, entry: Entry, kind: Kind, source: Source, is_file: bool) -> Iterator[_Cut]:
    terms_of = prose_terms if source == Source.SAID else index_terms
    text = searched_text(entry)
    if is_file and has_line_numbers(text):
        terms_of = numbered_terms
    if kind != entry.kind and is_refusal(entry, transcript.tool_of(entry.number)):
        text = reason_for_refusal(entry)
    shared_terms = ""
    if entry.speaker:
        shared_terms += " " + terms_of(entry.speaker)
    first_terms = ""
    if kind in DIALOGUE and source != Source.COPY:
        first_terms = " " + TURN
        if text.rstrip().endswith(("?", "？", "؟")):
            first_terms += " " + QUESTION
    session, code = transcript.info.id, KINDS.index(kind)
    for position, chunk_text in enumerate(chunk_texts(text, source)):
        terms = shared_terms
        if not position:
            terms += first_terms
        yield id_of_chunk(session, entry.number, position, code, source), terms_of, chunk_text, terms


def _changes(call: Entry, action: Action) -> Iterator[FileChange]:
    if action.effect in ("edit", "write"):
        for path in action.paths:
            yield FileChange(file_name(path), call.number, path)
