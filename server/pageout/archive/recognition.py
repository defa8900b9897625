"""Recognise what a history shares with the archive, and draft the rest."""

from collections.abc import Sequence
from itertools import chain

from pageout import progress
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.other_redaction import entry_like, is_excerpt_like
from pageout.archive.provenance import TRANSPARENT, Found, makers_of
from pageout.archive.records import Layout, MarkRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry

_ENTRIES_PER_REPORT = 256
_KEPT_AS_ASIDES = (*TRANSPARENT, "sealed")


def shared_part(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> tuple[int, int]:
    """Number the entries that are archived. Gives where the new ones start, and their parent."""
    start, parent = 0, 0
    if found:
        start, parent = _match_compacted_part(transcript, entries, found)
    return _match_known_part(transcript, entries, start, parent)


def follow(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries`, which are the truth: where they leave the archive, a branch starts."""
    start, draft.head = shared_part(draft.transcript, entries, found)
    checkpoint_index = found.index if found else 0
    for index, entry in enumerate(entries[:start]):
        was_passed_over = not entry.number and entry.kind in _KEPT_AS_ASIDES
        if was_passed_over or index < checkpoint_index:
            entry.number = draft.transcript.newest_hashed(fingerprint(entry))
            if not entry.number:
                entry.number = draft.add(entry, aside=True)
    for index in range(start, len(entries)):
        if not index % _ENTRIES_PER_REPORT:
            progress.report("Archiving")
        entries[index].number = draft.add(_original(draft, entries[index]))


def _match_compacted_part(transcript: Transcript, entries: Sequence[Entry], found: Found) -> tuple[int, int]:
    """Match what the compaction put after its checkpoint. Gives where the rest starts, and its parent."""
    layout = found.record.get("layout", [])
    before_window = found.record.get("floor", found.record["at"])
    parent = before_window
    position = 0
    start = found.index + 1
    for index in range(start, len(entries)):
        if position == len(layout):
            break
        entry = entries[index]
        matched = _place_in_layout(transcript, entry, layout, position, before_window)
        if matched is not None:
            entry.number = layout[matched][1]
            position = matched + 1
            start = index + 1
            parent = max(parent, entry.number)
        elif entry.kind not in TRANSPARENT:
            break
    is_complete = all(kind == "system" for _, _, kind in layout[position:])
    if is_complete:
        return start, found.record["at"]
    return start, parent


def _place_in_layout(
    transcript: Transcript, entry: Entry, layout: Layout, position: int, before_window: int
) -> int | None:
    """The caller may have removed system messages and older pairs. Any gap in the window is a rewind."""
    given = fingerprint(entry)
    if given == layout[position][0]:
        return position
    original = transcript.original_of(given)
    for place in range(position, len(layout)):
        hash_, number, kind = layout[place]
        if given == hash_ or (original and original == transcript.hash_of(number)):
            return place
        if is_excerpt_like(entry, hash_, kind) or entry_like(transcript, entry, [number]):
            return place
        may_be_missing = kind == "system" or 0 < number <= before_window
        if not may_be_missing:
            break
    return None


def _match_known_part(transcript: Transcript, entries: Sequence[Entry], start: int, parent: int) -> tuple[int, int]:
    """Follow the archive's tree from `parent` for as long as the entries from `start` on are in it."""
    children: dict[tuple[int, str], int] = {}
    anchors = {0: 0}  # each transparent entry's nearest ancestor that is not transparent
    for number, above, hash_, kind, aside in transcript.stored.links_from(parent):
        above = anchors.get(above, above)
        if not aside:
            children[above, hash_] = number
        if kind in TRANSPARENT:
            anchors[number] = above
    anchor = anchors.get(parent, parent)
    for index in range(start, len(entries)):
        entry = entries[index]
        given = fingerprint(entry)
        number = children.get((anchor, given), 0)
        if not number:
            number = children.get((anchor, transcript.original_of(given)), 0)
        if entry.kind not in TRANSPARENT:
            if not number and anchor < transcript.info.last:
                number = entry_like(transcript, entry, _children_of(anchor, children))
            if not number:
                break
            anchor = number
        comes_next = start == index and number > parent
        if number and (anchor == number or comes_next):
            entry.number = parent = number
            start = index + 1
    return start, parent


def _children_of(parent: int, children: dict[tuple[int, str], int]) -> list[int]:
    return [number for (above, _), number in children.items() if above == parent]


def _original(draft: Draft, entry: Entry) -> Entry:
    """A receipt or excerpt that turns up on a new branch, or in a fork, is archived as what it stands for."""
    given = fingerprint(entry)
    is_known_here = bool(draft.transcript.original_of(given))
    holders = makers_of(draft.transcript, entry)
    if is_known_here:
        holders = chain([draft.transcript], holders)
    for holder in holders:
        original = holder.original_of(given)
        number = holder.newest_hashed(original) if original else 0
        if not number:
            continue
        if not is_known_here:
            draft.add_record(MarkRecord(type="stand-in", key=given, value=original))
        return holder.entries([number], media=True).get(number, entry)
    return entry


def layout_of(entries: Sequence[Entry]) -> Layout:
    return [[fingerprint(entry), entry.number, entry.kind] for entry in entries if entry.kind != "thinking"]


def stand_ins(transcript: Transcript, entries: Sequence[Entry]) -> list[MarkRecord]:
    """The records that are still needed to tie each shortened entry to its original."""
    records = []
    for entry in entries:
        if not (entry.shortened and entry.number):
            continue
        key = fingerprint(entry)
        if not transcript.original_of(key):
            records.append(MarkRecord(type="stand-in", key=key, value=transcript.hash_of(entry.number)))
    return records
