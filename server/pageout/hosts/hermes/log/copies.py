"""Leave out the copies among Hermes's messages. A compaction writes all that it keeps again, and marks none of it.

The times tell. A message that was loaded keeps its own, and the others of one write are a microsecond apart.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from pageout.archive import checkpoints
from pageout.conversation.entry import Entry
from pageout.hosts.hermes.log.messages import StoredMessage
from pageout.logs.chain import Chain
from pageout.logs.log import START, Row

RECALLED_OPENING = "<hook_context>"
"""Opens what a memory provider gave Pageout to put after a checkpoint."""

# No two transactions are as close as this.
_ONE_WRITE_SECONDS = 1e-5


def was_put_back(messages: Sequence[StoredMessage]) -> bool:
    """Whether a compaction may have written any of the messages after the first."""
    return messages[0].is_compacted or any(map(_replaces_history, messages[1:]))


def rows_of(messages: Sequence[StoredMessage], chain: Chain) -> Iterator[Row]:
    """A copy is a row with no entries, so that the keys stay the same when Hermes deletes the originals."""
    compacted: set[Hashable] = set()
    dated: set[tuple[float, Hashable]] = set()
    summaries: set[str] = set()
    for write in _writes(messages):
        is_compaction = _is_compaction(write)
        for message in write:
            new = []
            for entry in message.entries:
                identity = _identity(entry)
                is_copy = (message.time, identity) in dated or (is_compaction and identity in compacted)
                is_recalled = is_compaction and entry.text.startswith(RECALLED_OPENING)
                if not is_copy and not is_recalled:
                    new.append(entry)
            dated.update(_dated_identities(message))
            if message.entries:
                yield _row(message, chain, summaries)._replace(entries=new)
        for message in write:
            if message.is_compacted:
                compacted.update(map(_identity, message.entries))


def _row(message: StoredMessage, chain: Chain, summaries: set[str]) -> Row:
    before = chain.last
    text = message.entries[0].text
    if _replaces_history(message) and text not in summaries:
        summaries.add(text)
        # `/retry` in the gateway deletes all that was compacted, so no later key may depend on that.
        chain.rewind(START)
    return chain.add(message.entries)._replace(after=before)


def _writes(messages: Sequence[StoredMessage]) -> Iterator[list[StoredMessage]]:
    """The runs of messages in which the clock did not move on."""
    write: list[StoredMessage] = []
    clock = 0.0
    for message in messages:
        if write and message.time > clock + _ONE_WRITE_SECONDS:
            yield write
            write = []
        write.append(message)
        clock = max(clock, message.time)
    yield write


def _is_compaction(write: Sequence[StoredMessage]) -> bool:
    """One that only shortens results has no summary."""
    if any(map(_replaces_history, write)):
        return True
    return any(0 < later.time - earlier.time < _ONE_WRITE_SECONDS for earlier, later in pairwise(write))


def _replaces_history(message: StoredMessage) -> bool:
    return message.is_summary or any(map(checkpoints.looks_like_one, message.entries))


def _identity(entry: Entry) -> Hashable:
    """A compaction shortens calls and results, but leaves their ids."""
    if entry.call_id:
        return entry.kind, entry.call_id
    return entry.role, entry.text


def _dated_identities(message: StoredMessage) -> Iterator[tuple[float, Hashable]]:
    for entry in message.entries:
        yield message.time, _identity(entry)
