"""Recognise again the receipts and excerpts whose hashes `forget --text` had to remove."""

import re
from collections.abc import Sequence

from pageout.archive.fingerprints import fingerprint
from pageout.archive.records import LINK_CHARS, MarkRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry

LOST_STAND_INS = "lost stand-ins"
"""The state that lists the numbers of their originals."""

# As a receipt or an excerpt names its original: inside square brackets, after other words.
_OWN_REF = re.compile(r"\[[^\[\]\n]{1,80} po:(\d{1,12})\b")


def learn_lost_stand_ins(transcript: Transcript, entries: Sequence[Entry]) -> None:
    """Store a new hash for each of them that is among `entries`. Call it inside `writing`."""
    if not transcript.forgotten.version:
        return
    lost = set(transcript.state(LOST_STAND_INS) or ())
    if not lost:
        return
    records = []
    for entry in entries:
        for number in lost.intersection(map(int, _OWN_REF.findall(entry.text))):
            if _is_unknown_stand_in(transcript, entry, number):
                records.append(MarkRecord(type="stand-in", key=fingerprint(entry), value=transcript.hash_of(number)))
    transcript.append(records)


def _is_unknown_stand_in(transcript: Transcript, entry: Entry, number: int) -> bool:
    given = fingerprint(entry)
    if entry.kind != transcript.kind_of(number):
        return False
    if entry.kind == "result" and not transcript.hash_of(number).startswith(given[:LINK_CHARS]):
        return False
    return not transcript.original_of(given) and not transcript.newest_hashed(given)
