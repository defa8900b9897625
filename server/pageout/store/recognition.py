"""Recognise what a history shares with the archive, and draft the rest."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pageout import progress
from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING
from pageout.errors import BadInput
from pageout.formats.content import text_kind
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
        if checkpoints.looks_like_one(entry) and not _is_pasted(transcript, entries[:index]):
            for owner in _possible_owners(transcript, entry):
                if record := next(checkpoints.listed(owner, "hash = ?", fingerprint(entry)), None):
                    return Found(index, owner, record)
    return None


def _is_pasted(transcript: Transcript, before: Sequence[Entry]) -> bool:
    """A checkpoint stands for what came before it. Behind a conversation's own turns, it is only being quoted."""
    if not any(entry.by_model and entry.kind != "sealed" for entry in before):
        return False
    first = next((entry for entry in before if entry.kind not in _TRANSPARENT), before[0])
    is_archived = transcript.select("n", "hash = ? and not aside", fingerprint(first))
    return bool(is_archived) or any(entry.kind == "call" for entry in before)


def _possible_owners(transcript: Transcript, entry: Entry) -> Sequence[Transcript]:
    named = _SESSION_LINE.search(entry.text, 0, 1_000)
    try:
        return [transcript] if not named or named[1] == transcript.name else [transcript, transcript.sibling(named[1])]
    except BadInput:
        return [transcript]


def shared_part(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> tuple[int, int]:
    """Number the entries that are archived. Gives where the new ones start, and their parent."""
    start, parent = _past_compacted_part(transcript, entries, found) if found else (0, 0)
    return _past_known_part(transcript, entries, start, parent)


def follow(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries`, which are the truth: where they leave the archive, a branch starts."""
    start, draft.head = shared_part(draft.transcript, entries, found)
    for index, entry in enumerate(entries[:start]):
        if (not entry.number and entry.kind in (*_TRANSPARENT, "sealed")) or (found and index < found.index):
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
        elif entry.kind not in _TRANSPARENT:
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


def _original(draft: Draft, entry: Entry) -> Entry:
    """A receipt or excerpt that turns up on a new branch, or in a fork, is archived as what it stands for."""
    given = fingerprint(entry)
    own = [draft.transcript] if draft.transcript.mark("stand-in", given) else []
    for holder in chain(own, _makers_of(draft.transcript, entry)):
        if number := _newest(holder, hash_ := holder.mark("stand-in", given)):
            if not own:
                draft.note({"type": "stand-in", "key": given, "value": hash_})
            return holder.entries([number], media=True).get(number, entry)
    return entry


def _makers_of(transcript: Transcript, entry: Entry) -> Iterator[Transcript]:
    """The sessions that know this receipt, newest first. Like a checkpoint, it is known by its stored hash."""
    if entry.kind == "result" and entry.text.startswith(RECEIPT_OPENING):
        sql = "select name from marks indexed by by_stand_in join sessions on id = session"
        where = "type = 'stand-in' and key = ? order by id desc"
        for (name,) in transcript.db.execute(f"{sql} where {where}", [fingerprint(entry)]).fetchall():
            yield transcript.sibling(name)


def owner_of(transcript: Transcript, entries: Sequence[Entry]) -> Transcript:
    """The session that a compacted history comes from, or `transcript` for any other."""
    if found := find_checkpoint(transcript, entries):
        return found.owner
    makers = (
        () if transcript.exists else (maker for entry in reversed(entries) for maker in _makers_of(transcript, entry))
    )
    return next(iter(makers), transcript)


def detach_checkpoint(transcript: Transcript, entries: list[Entry]) -> None:
    """Some frameworks merge consecutive user messages into one text, and so the next request into the checkpoint."""
    for index, entry in enumerate(entries):
        if checkpoints.looks_like_one(entry):
            closing = "</" + entry.text[:200].lstrip()[1:].partition(">")[0] + ">"
            before, closed, rest = entry.text.partition(closing)
            parts = [Entry(text_kind("user", text), "user", text) for text in (before + closed, rest.strip())]
            if parts[1].text and find_checkpoint(transcript, [*entries[:index], parts[0]]):
                entries[index : index + 1] = parts
                return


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
