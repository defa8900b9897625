"""Match a history to a session whose truth is a host's log."""

from collections.abc import Sequence

from pageout.archive.draft import Draft
from pageout.archive.fingerprints import LINK, fingerprint
from pageout.archive.provenance import Found
from pageout.conversation.entry import Entry


def locate(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries` where the host's log is the truth. What the log lacks is kept as an aside."""
    transcript, branch = draft.transcript, draft.transcript.branch()
    bound = draft.last + 1
    for index, entry in reversed(list(enumerate(entries))):
        if found and index == found.index:
            continue
        given = fingerprint(entry)
        low = given[:LINK] if entry.kind in ("call", "result") else transcript.mark("stand-in", given) or given
        matches = [n for n, kind in transcript.hashed(low) if kind == entry.kind or len(low) > LINK]
        matches = [n for n in matches if n in branch] or matches
        entry.number = max((n for n in matches if n < bound), default=max(matches, default=0))
        if entry.number and branch.passes(entry.number):
            bound = min(bound, entry.number)
    for index, entry in enumerate(entries):
        if not entry.number and entry.text.strip() and not (found and index == found.index):
            entry.number = draft.add(entry, aside=True)
