"""Which session a compacted history comes from, by the stored hashes of its checkpoint and receipts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pageout.archive import checkpoints
from pageout.archive.fingerprints import fingerprint
from pageout.archive.other_redaction import checkpoint_like
from pageout.archive.records import CheckpointRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING, RECEIPT_OPENING
from pageout.errors import BadInput
from pageout.wires.content import text_kind

_SESSION_LINE = re.compile(r"^Session: (.+)$", re.MULTILINE)
_HEADER_CHARS = 1_000
_CHECKPOINT = re.compile(rf"<({CHECKPOINT_OPENING[1:]}-*)>")
_TIME_STAMP = re.compile(r"(?=.*\d[:/.-]\d\d)(?:\W|\d|[A-Z][A-Za-z]{0,2}+(?![A-Za-z])){1,60}")
# Callers strip thinking and rewrite system prompts at will, so neither decides where a history stands.
TRANSPARENT = ("thinking", "system")


@dataclass
class Found:
    """A stored checkpoint in a history."""

    index: int
    owner: Transcript
    record: CheckpointRecord


def find_checkpoint(transcript: Transcript, entries: Sequence[Entry]) -> Found | None:
    """The first entry that is a stored checkpoint. The name in its text only says where to look."""
    for index, entry in enumerate(entries):
        if not checkpoints.looks_like_one(entry) or _is_pasted(transcript, entries[:index]):
            continue
        for owner in _possible_owners(transcript, entry):
            for hash_ in checkpoints.hashes_of(entry):
                for record in owner.stored.checkpoints(hash=hash_):
                    return Found(index, owner, record)
            alike = checkpoint_like(owner, entry)
            if alike:
                return Found(index, owner, alike)
    return None


def _is_pasted(transcript: Transcript, before: Sequence[Entry]) -> bool:
    """A checkpoint stands for what came before it. Behind a conversation's own turns, it is only being quoted."""
    model_has_spoken = any(entry.by_model and entry.kind != "sealed" for entry in before)
    if not model_has_spoken:
        return False
    first = next((entry for entry in before if entry.kind not in TRANSPARENT), before[0])
    for number, _ in transcript.stored.entries_hashed(fingerprint(first)):
        if transcript.is_in_a_history(number):
            return True
    return any(entry.kind == "call" for entry in before)


def _possible_owners(transcript: Transcript, entry: Entry) -> list[Transcript]:
    named = _SESSION_LINE.search(entry.text, 0, _HEADER_CHARS)
    if not named or named[1] == transcript.name:
        return [transcript]
    try:
        return [transcript, transcript.sibling(named[1])]
    except BadInput:
        return [transcript]


def makers_of(transcript: Transcript, entry: Entry) -> Iterator[Transcript]:
    """The sessions that know this receipt, newest first. Like a checkpoint, it is known by its stored hash."""
    if entry.kind == "result" and entry.text.startswith(RECEIPT_OPENING):
        for name in transcript.connection.sessions_with_stand_in(fingerprint(entry)):
            yield transcript.sibling(name)


def owner_of(transcript: Transcript, entries: Sequence[Entry]) -> Transcript:
    """The session that a compacted history comes from, or `transcript` for any other."""
    found = find_checkpoint(transcript, entries)
    if found:
        return found.owner
    if transcript.exists:
        return transcript
    for entry in reversed(entries):
        for maker in makers_of(transcript, entry):
            return maker
    return transcript


def detach_checkpoint(transcript: Transcript, entries: list[Entry]) -> None:
    """Split an entry in which a framework has put text before the checkpoint, or the user's next request after it."""
    model_has_spoken = False
    for index, entry in enumerate(entries):
        model_has_spoken |= entry.by_model and entry.kind != "sealed"
        if entry.kind not in ("user", "context") or CHECKPOINT_OPENING not in entry.text:
            continue
        before, body, after = _split_around_checkpoint(entry.text)
        if not before and not after:
            continue
        # A time stamp would be added again to whatever comes first, and pile up.
        parts = [] if _TIME_STAMP.fullmatch(before) else [_user_entry(before)]
        checkpoint = _user_entry(body)
        opens_history = bool(body) and not model_has_spoken
        if opens_history or find_checkpoint(transcript, [*entries[:index], checkpoint]):
            parts += [checkpoint, _user_entry(after)]
            entries[index : index + 1] = [part for part in parts if part.text]
            return


def _split_around_checkpoint(text: str) -> tuple[str, str, str]:
    """The text before, in and after a checkpoint's element. All are empty if it holds no whole one."""
    element = _CHECKPOINT.search(text)
    if element is None:
        return "", "", ""
    body, closing, after = text[element.start() :].partition(f"</{element[1]}>")
    if not closing:
        return "", "", ""
    return text[: element.start()].strip(), body + closing, after.strip()


def _user_entry(text: str) -> Entry:
    return Entry(text_kind("user", text), "user", text)
