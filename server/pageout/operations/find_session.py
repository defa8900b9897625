"""Which session a history belongs to, when its caller names none."""

from pageout.archive import provenance, recognition
from pageout.archive.catch_up import follows_log
from pageout.archive.fingerprints import digest, fingerprint
from pageout.archive.records import MarkRecord
from pageout.archive.transcript import Transcript
from pageout.compaction.options import Options
from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.operations.viewing import histories_to_try
from pageout.protocols import Wire

# Two conversations can open with the same greeting, but hardly with the same call id or this much of a reply.
_TELLING_CHARS = 200
_MOST_CANDIDATES = 5


def find_session(new: Transcript, messages: list[Message], wire: Wire, options: Options) -> Transcript:
    """The unnamed session whose whole history this one extends, else the one that compacted it, else `new`."""
    key = _opening_key(messages, wire)
    if key:
        for name in new.connection.sessions_with_stand_in(key)[:_MOST_CANDIDATES]:
            candidate = new.sibling(name)
            if candidate.project == new.project and _is_extended(candidate, messages, wire, options):
                return candidate
    entries = wire.split(messages)
    provenance.detach_checkpoint(new, entries)
    owner = provenance.owner_of(new, entries)
    # Only its host adds turns to a session that follows a log. The new one starts as a fork of it.
    if follows_log(owner):
        return new
    return owner


def mark_opening(transcript: Transcript, messages: list[Message], wire: Wire) -> None:
    """Let the next unnamed call find a session that this one started. Stand-ins are what a store finds by key."""
    key = _opening_key(messages, wire)
    if key:
        with transcript.writing():
            transcript.append([MarkRecord(type="stand-in", key=key, value="")])


def _opening_key(messages: list[Message], wire: Wire) -> str:
    """A hash of the history up to where the model has made it unlike any other. Empty if it has not yet."""
    hashes = ["opening"]
    said = 0
    for message in messages:
        try:
            entries = wire.split([message])
        except BadInput:
            # Reading the whole history names the message at fault.
            return ""
        for entry in entries:
            if entry.kind in provenance.TRANSPARENT:
                continue
            hashes.append(fingerprint(entry))
            if entry.by_model:
                said += len(entry.text)
            if entry.kind == "call" or said >= _TELLING_CHARS:
                return digest(" ".join(hashes))
    return ""


def _is_extended(transcript: Transcript, messages: list[Message], wire: Wire, options: Options) -> bool:
    """Whether the history holds every turn of the model on the session's current branch, and something more."""
    entries = histories_to_try(transcript, messages, wire, options)[-1].history.entries
    found = provenance.find_checkpoint(transcript, entries)
    if found and found.owner is not transcript:
        return False
    start, parent = recognition.shared_part(transcript, entries, found)
    branch = transcript.branch()
    if start == len(entries) or not branch.passes(parent):
        return False
    left_behind = list(transcript.walk(branch.after(parent)))
    # A reminder may be gone once the model has replied. A request that is replaced by another is somebody else's.
    if left_behind and not entries[start].by_model:
        return False
    return not any(entry.by_model for entry in left_behind)
