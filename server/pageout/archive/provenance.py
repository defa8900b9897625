"""Which session a compacted history comes from, by the stored hashes of its checkpoint and receipts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pageout.archive import checkpoints
from pageout.archive.fingerprints import fingerprint
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import RECEIPT_OPENING
from pageout.errors import BadInput
from pageout.stores.local.archive_file import Record
from pageout.wires.content import text_kind

_SESSION_LINE = re.compile(r"^Session: (.+)$", re.MULTILINE)
# Callers strip thinking and rewrite system prompts at will, so neither decides where a history stands.
TRANSPARENT = ("thinking", "system")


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
    first = next((entry for entry in before if entry.kind not in TRANSPARENT), before[0])
    is_archived = any(
        transcript.select("n", "n = ? and not aside", n) for n, _ in transcript.hashed(fingerprint(first))
    )
    return is_archived or any(entry.kind == "call" for entry in before)


def _possible_owners(transcript: Transcript, entry: Entry) -> Sequence[Transcript]:
    named = _SESSION_LINE.search(entry.text, 0, 1_000)
    try:
        return [transcript] if not named or named[1] == transcript.name else [transcript, transcript.sibling(named[1])]
    except BadInput:
        return [transcript]


def makers_of(transcript: Transcript, entry: Entry) -> Iterator[Transcript]:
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
        () if transcript.exists else (maker for entry in reversed(entries) for maker in makers_of(transcript, entry))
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
