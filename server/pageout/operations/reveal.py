"""Give a compaction the secrets that its live messages hold."""

from collections.abc import Iterator, Sequence

from pageout.archive.provenance import Found
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.redaction.placeholders import Revealer


def revealer_for(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> Revealer:
    def dropped(placeholder: str) -> Iterator[str]:
        numbers = set(transcript.stored.entries_holding(placeholder)) - {entry.number for entry in entries}
        for entry in transcript.entries(numbers).values():
            yield entry.text

    checkpoint = ""
    if found:
        checkpoint = entries[found.index].text
    return Revealer((entry.text for entry in entries), dropped, checkpoint)
