"""Recognise what a history shares with the archive, and draft the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pageout import progress
from pageout.conversation.entry import Entry
from pageout.errors import BadInput
from pageout.store import checkpoints
from pageout.store.archive import Record
from pageout.store.draft import Draft
from pageout.store.fingerprints import LINK, fingerprint
from pageout.store.transcript import Transcript

_SESSION_LINE = re.compile(r"^Session: (.+)$", re.MULTILINE)
# Callers strip thinking and rewrite system prompts at will, so neither decides where a history stands.
_TRANSPARENT = ("thinking", "system")


@dataclass
class Found:
    """A stored checkpoint in a history."""

    index: int
    owner: Transcript
    record: Record


def find_checkpoint(transcript: Transcript, entries: Sequence[Entry]) -> Found | None:
    """The first entry whose hash is a stored checkpoint's. The name in its text only says where to look."""
    for index, entry in enumerate(entries):
        if checkpoints.looks_like_one(entry):
            for owner in _possible_owners(transcript, entry):
                if record := next(checkpoints.listed(owner, "hash = ?", fingerprint(entry)), None):
                    return Found(index, owner, record)
    return None


def _possible_owners(transcript: Transcript, entry: Entry) -> Sequence[Transcript]:
    named = _SESSION_LINE.search(entry.text, 0, 1_000)
    try:
        return [transcript] if not named or named[1] == transcript.name else [transcript, transcript.sibling(named[1])]
    except BadInput:
        return [transcript]


def follow(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries`, which are the truth: where they leave the archive, a branch starts."""
    start, draft.head = _past_compacted_part(draft.transcript, entries, found) if found else (0, 0)
    start, draft.head = _past_known_part(draft.transcript, entries, start, draft.head)
    for index, entry in enumerate(entries[:start]):
        if (not entry.number and entry.kind in (*_TRANSPARENT, "sealed")) or (found and index < found.index):
            entry.number = _newest(draft.transcript, fingerprint(entry)) or draft.add(entry, aside=True)
    for index in range(start, len(entries)):
        if not index % 256:
            progress.report("Archiving")
        entries[index].number = draft.add(_original(draft.transcript, entries[index]))


def _past_compacted_part(transcript: Transcript, entries: Sequence[Entry], found: Found) -> tuple[int, int]:
    """Match what the compaction put after its checkpoint. Gives where the rest starts, and its parent."""
    layout = found.record.get("layout", [])
    parent: int = found.record["floor"] if "floor" in found.record else found.record["at"]
    position, start = 0, found.index + 1
    for index in range(start, len(entries)):
        entry, given = entries[index], fingerprint(entries[index])
        while entry.kind not in _TRANSPARENT and layout[position : position + 1] and layout[position][2] == "system":
            position += 1
        if position == len(layout):
            break
        hash_, number, _ = layout[position]
        if given == hash_ or transcript.mark("stand-in", given) == _hash_at(transcript, number):
            entry.number = number
            position, start, parent = position + 1, index + 1, max(parent, number)
        elif entry.kind not in _TRANSPARENT:
            return start, parent
    return start, found.record["at"] if position == len(layout) else parent


def _past_known_part(transcript: Transcript, entries: Sequence[Entry], start: int, parent: int) -> tuple[int, int]:
    children: dict[tuple[int, str], int] = {}
    opaque = {0: 0}  # each transparent entry's nearest ancestor that is not transparent
    for number, above, hash_, kind, aside in transcript.select("n, parent, hash, kind, aside", "n >= ?", parent):
        above = opaque.get(above, above)
        if not aside:
            children[above, hash_] = number
        if kind in _TRANSPARENT:
            opaque[number] = above
    anchor = opaque.get(parent, parent)
    for index in range(start, len(entries)):
        entry, given = entries[index], fingerprint(entries[index])
        number = children.get((anchor, given)) or children.get((anchor, transcript.mark("stand-in", given)))
        if entry.kind not in _TRANSPARENT:
            if not number:
                break
            anchor = number
        if number and (anchor == number or (start == index and number > parent)):
            entry.number = parent = number
            start = index + 1
    return start, parent


def locate(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries` where the host's log is the truth. What the log lacks is kept as an aside."""
    transcript, branch = draft.transcript, draft.transcript.branch()
    bound = draft.last + 1
    for index, entry in reversed(list(enumerate(entries))):
        if found and index == found.index:
            continue
        given = fingerprint(entry)
        low = given[:LINK] if entry.kind in ("call", "result") else transcript.mark("stand-in", given) or given
        matches = [n for n, kind in _hashed(transcript, low) if kind == entry.kind or len(low) > LINK]
        matches = [n for n in matches if n in branch] or matches
        entry.number = max((n for n in matches if n < bound), default=max(matches, default=0))
        if entry.number and branch.passes(entry.number):
            bound = min(bound, entry.number)
    for index, entry in enumerate(entries):
        if not entry.number and entry.text.strip() and not (found and index == found.index):
            entry.number = draft.add(entry, aside=True)


def _hashed(transcript: Transcript, prefix: str) -> list[tuple[int, str]]:
    sql = "select n, kind from entries indexed by by_hash where session = ? and hash between ? and ?"
    return transcript.db.execute(sql, [transcript.row.id, prefix, prefix + "g"]).fetchall()


def _newest(transcript: Transcript, hash_: str) -> int:
    return max((number for number, _ in _hashed(transcript, hash_)), default=0)


def _hash_at(transcript: Transcript, number: int) -> str:
    return next((hash_ for (hash_,) in transcript.select("hash", "n = ?", number)), "")


def _original(transcript: Transcript, entry: Entry) -> Entry:
    """A receipt or excerpt that turns up on a new branch is archived as what it stands for."""
    if transcript.exists and (hash_ := transcript.mark("stand-in", fingerprint(entry))):
        number = _newest(transcript, hash_)
        return transcript.entries([number], media=True).get(number, entry)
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
