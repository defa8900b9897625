"""Tell which entries of a live history belong to the part of a session that `forget` removed."""

from collections.abc import Sequence
from dataclasses import replace

from pageout.archive.draft import Draft
from pageout.archive.locating import locate
from pageout.archive.provenance import Found
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry


def locate_after_forgetting(draft: Draft, entries: Sequence[Entry], found: Found | None) -> list[Entry]:
    """Number the entries as `locate` does, but archive none that was forgotten. Gives the others."""
    forgotten = _forgotten_indexes(draft.transcript, entries, found)
    kept: list[Entry] = []
    found_in_kept = None
    for index, entry in enumerate(entries):
        entry.number = 0
        if found and index == found.index:
            found_in_kept = replace(found, index=len(kept))
        if index not in forgotten:
            kept.append(entry)
    locate(draft, kept, found_in_kept)
    return kept


def _forgotten_indexes(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> set[int]:
    """No hash of them is left. But the whole log has been read, so they are the old ones that the archive lacks."""
    # A transcript of its own, so that the media of what this drafts are never saved.
    locate(Draft(transcript.sibling(transcript.name)), entries, found)
    archived = [index for index, entry in enumerate(entries) if 0 < entry.number <= transcript.info.last]
    forgotten = set(range(_end_of_old_part(entries, archived))).difference(archived)
    if found:
        forgotten.discard(found.index)
    forgotten_calls = {entries[index].call_id for index in forgotten if entries[index].kind == "call"}
    for index, entry in enumerate(entries):
        # No API takes a result without its call.
        if entry.kind == "result" and entry.call_id in forgotten_calls:
            forgotten.add(index)
    return forgotten


def _end_of_old_part(entries: Sequence[Entry], archived: list[int]) -> int:
    """Only a call's id proves an entry new: "go on" may have been said before, too."""
    for index in archived:
        if entries[index].call_id:
            return index
    return max(archived, default=len(entries))
