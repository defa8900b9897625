"""Match a history to a session whose truth is a host's log."""

from collections.abc import Sequence

from pageout.archive.branch import Branch
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.provenance import Found
from pageout.archive.records import LINK_CHARS
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry

_IN_USER_ROLE = ("user", "context")


def locate(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries` where the host's log is the truth. What the log lacks is kept as an aside."""
    branch = draft.transcript.branch()
    wanted = list(entries)
    if found:
        del wanted[found.index]
    following = draft.last + 1
    for entry in reversed(wanted):
        matches = _matches(draft.transcript, branch, entry)
        earlier = [number for number in matches if number < following]
        entry.number = max(earlier, default=max(matches, default=0))
        if entry.number and entry.kind in _IN_USER_ROLE:
            # Only the log knows who wrote it.
            entry.kind = "user" if draft.transcript.kind_of(entry.number) == "user" else "context"
        if entry.number and branch.passes(entry.number):
            following = min(following, entry.number)
    for entry in wanted:
        if not entry.number and entry.text.strip():
            entry.number = draft.add(entry, aside=True)


def _matches(transcript: Transcript, branch: Branch, entry: Entry) -> list[int]:
    """The archived entries that this one can be: those on the branch, if there are any."""
    given = fingerprint(entry)
    # Hosts reword results, so a call or result is known by its call id alone.
    is_linked = entry.kind in ("call", "result")
    if is_linked:
        prefix = given[:LINK_CHARS]
    else:
        prefix = transcript.original_of(given)
        if not prefix:
            prefix = given
    anywhere, on_branch = [], []
    for number, kind in transcript.stored.entries_hashed(prefix):
        if is_linked and kind != entry.kind:
            continue
        anywhere.append(number)
        if number in branch:
            on_branch.append(number)
    if on_branch:
        return on_branch
    return anywhere
