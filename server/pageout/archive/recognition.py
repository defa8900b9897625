"""Recognise what a history shares with the archive, and draft the rest."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from pageout import progress
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.provenance import TRANSPARENT, Found, makers_of
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.stores.local.archive_file import Record


def shared_part(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> tuple[int, int]:
    """Number the entries that are archived. Gives where the new ones start, and their parent."""
    start, parent = _past_compacted_part(transcript, entries, found) if found else (0, 0)
    return _past_known_part(transcript, entries, start, parent)


def follow(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries`, which are the truth: where they leave the archive, a branch starts."""
    start, draft.head = shared_part(draft.transcript, entries, found)
    for index, entry in enumerate(entries[:start]):
        if (not entry.number and entry.kind in (*TRANSPARENT, "sealed")) or (found and index < found.index):
            entry.number = _newest(draft.transcript, fingerprint(entry)) or draft.add(entry, aside=True)
    for index in range(start, len(entries)):
        if not index % 256:
            progress.report("Archiving")
        entries[index].number = draft.add(_original(draft, entries[index]))


def _past_compacted_part(transcript: Transcript, entries: Sequence[Entry], found: Found) -> tuple[int, int]:
    """Match what the compaction put after its checkpoint. Gives where the rest starts, and its parent."""
    layout = found.record.get("layout", [])
    parent: int = found.record["floor"] if "floor" in found.record else found.record["at"]
    position, start = 0, found.index + 1
    floor = parent
    for index in range(start, len(entries)):
        entry = entries[index]
        if position == len(layout):
            break
        if (matched := _place_in_layout(transcript, entry, layout, position, floor)) is not None:
            entry.number = layout[matched][1]
            position, start, parent = matched + 1, index + 1, max(parent, entry.number)
        elif entry.kind not in TRANSPARENT:
            break
    return start, found.record["at"] if all(kind == "system" for _, _, kind in layout[position:]) else parent


def _place_in_layout(transcript: Transcript, entry: Entry, layout: list[Any], position: int, floor: int) -> int | None:
    """The caller may have removed system messages and older pairs. Any gap in the window is a rewind."""
    given = fingerprint(entry)
    original = given != layout[position][0] and transcript.mark("stand-in", given)
    for place in range(position, len(layout)):
        hash_, number, kind = layout[place]
        if given == hash_ or (original and original == _hash_at(transcript, number)):
            return place
        if kind != "system" and not 0 < number <= floor:
            break
    return None


def _past_known_part(transcript: Transcript, entries: Sequence[Entry], start: int, parent: int) -> tuple[int, int]:
    children: dict[tuple[int, str], int] = {}
    opaque = {0: 0}  # each transparent entry's nearest ancestor that is not transparent
    for number, above, hash_, kind, aside in transcript.select("n, parent, hash, kind, aside", "n >= ?", parent):
        above = opaque.get(above, above)
        if not aside:
            children[above, hash_] = number
        if kind in TRANSPARENT:
            opaque[number] = above
    anchor = opaque.get(parent, parent)
    for index in range(start, len(entries)):
        entry, given = entries[index], fingerprint(entries[index])
        number = children.get((anchor, given)) or children.get((anchor, transcript.mark("stand-in", given)))
        if entry.kind not in TRANSPARENT:
            if not number:
                break
            anchor = number
        if number and (anchor == number or (start == index and number > parent)):
            entry.number = parent = number
            start = index + 1
    return start, parent


def _newest(transcript: Transcript, hash_: str) -> int:
    return max((number for number, _ in transcript.hashed(hash_)), default=0)


def _hash_at(transcript: Transcript, number: int) -> str:
    return next((hash_ for (hash_,) in transcript.select("hash", "n = ?", number)), "")


def _original(draft: Draft, entry: Entry) -> Entry:
    """A receipt or excerpt that turns up on a new branch, or in a fork, is archived as what it stands for."""
    given = fingerprint(entry)
    own = [draft.transcript] if draft.transcript.mark("stand-in", given) else []
    for holder in chain(own, makers_of(draft.transcript, entry)):
        if number := _newest(holder, hash_ := holder.mark("stand-in", given)):
            if not own:
                draft.note({"type": "stand-in", "key": given, "value": hash_})
            return holder.entries([number], media=True).get(number, entry)
    return entry


def layout_of(entries: Sequence[Entry]) -> list[list[str | int]]:
    return [[fingerprint(entry), entry.number, entry.kind] for entry in entries if entry.kind != "thinking"]


def stand_ins(transcript: Transcript, entries: Sequence[Entry]) -> list[Record]:
    """Records that tie each shortened entry to its original."""
    shortened = ((fingerprint(entry), entry.number) for entry in entries if entry.shortened and entry.number)
    return [
        {"type": "stand-in", "key": key, "value": _hash_at(transcript, number)}
        for key, number in shortened
        if not transcript.mark("stand-in", key)
    ]
