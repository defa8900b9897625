"""What a caller's history holds, in few bytes, without splitting all of it again on every call."""

import hashlib
import json
import marshal
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from pageout.conversation.entry import Entry, Message, strings
from pageout.conversation.text_cache import TextCache
from pageout.files import utf8
from pageout.protocols import Wire
from pageout.redaction.placeholders import redact
from pageout.wires.media import is_opaque

Address = tuple[int, int]
"""Where an entry stands whether or not thinking was stripped: the rank of the next counted entry, and how far back."""

_MESSAGES_PER_BATCH = 64
_BATCHES_CACHED = 4_000
_DIGEST_BYTES = 16
# Later versions write equal values differently, depending on what else refers to them.
_MARSHAL_VERSION = 2


class _Batch(NamedTuple):
    """A run of messages. Indexes count from its own first entry."""

    digests: bytes
    counted: list[int]
    """The index of each entry that has a digest."""
    openers: list[int]
    """The index of each message's first entry."""
    size: int


class _Start(NamedTuple):
    """How many entries come before a batch."""

    entries: int
    counted: int


_batches: TextCache[_Batch] = TextCache(_BATCHES_CACHED)


def is_counted(entry: Entry) -> bool:
    """Callers strip thinking at will, so it does not tell one history from another."""
    return entry.kind != "thinking"


def bytes_of(value: object) -> bytes:
    """The fastest way to tell that messages are exactly as they were. It is several times faster than JSON."""
    try:
        return marshal.dumps(value, _MARSHAL_VERSION)  # type: ignore[arg-type]
    except ValueError:
        # It holds a subclass, such as an enum for the role.
        return utf8(json.dumps(value, default=repr))


class Outline:
    """Reads a history only as far as it is asked. An entry's rank is its place among those that are counted."""

    def __init__(self, messages: list[Message], wire: Wire) -> None:
        self.messages = messages
        self.wire = wire
        self._batches: list[_Batch] = []
        self._starts = [_Start(0, 0)]
        self._split: dict[int, list[Entry]] = {}
        self._already_split: list[list[Entry]] = []

    def reuse(self, entries: Sequence[Entry]) -> None:
        """Take the entries of the whole history, to spare splitting each message again."""
        if not self.wire.reads_messages_alone():
            return
        by_message: list[list[Entry]] = []
        for entry in entries:
            if entry.opens or not by_message:
                by_message.append([])
            by_message[-1].append(entry)
        if len(by_message) == len(self.messages):
            self._already_split = by_message

    def has(self, count: int) -> bool:
        """Whether the history has this many counted entries."""
        while self._starts[-1].counted < count:
            first = len(self._batches) * _MESSAGES_PER_BATCH
            if first >= len(self.messages):
                return False
            batch = self._batch_from(first)
            start = self._starts[-1]
            self._batches.append(batch)
            self._starts.append(_Start(start.entries + batch.size, start.counted + len(batch.counted)))
        return True

    def count(self) -> int:
        """How many counted entries the whole history has."""
        while self.has(self._starts[-1].counted + 1):
            pass
        return self._starts[-1].counted

    def key(self, count: int) -> bytes:
        """A hash of the first counted entries, secrets included. Ask `has` first."""
        digests = b"".join(batch.digests for batch in self._batches)
        return hashlib.sha256(digests[: count * _DIGEST_BYTES]).digest()

    def index_of(self, rank: int) -> int:
        number = bisect_right(self._starts, rank, key=attrgetter("counted")) - 1
        start = self._starts[number]
        return start.entries + self._batches[number].counted[rank - start.counted]

    def rank_of(self, index: int) -> int:
        """How many counted entries come before an entry that has been read."""
        number = bisect_right(self._starts, index, key=attrgetter("entries")) - 1
        start = self._starts[number]
        return start.counted + bisect_left(self._batches[number].counted, index - start.entries)

    def address_of(self, index: int) -> Address:
        rank = self.rank_of(index)
        return rank, self.index_of(rank) - index

    def index_at(self, address: Address) -> int | None:
        """None for thinking that the caller has stripped since."""
        rank, back = address
        index = self.index_of(rank) - back
        if back and (index < 0 or self.rank_of(index) != rank):
            return None
        return index

    def place_of(self, index: int) -> tuple[int, int]:
        """The message that holds an entry, and the entry's place in it."""
        number = bisect_right(self._starts, index, key=attrgetter("entries")) - 1
        openers = self._batches[number].openers
        inside = index - self._starts[number].entries
        message = bisect_right(openers, inside) - 1
        return number * _MESSAGES_PER_BATCH + message, inside - openers[message]

    def entries_of(self, message: int) -> list[Entry]:
        if message not in self._split:
            self._split[message] = self.wire.split([self.messages[message]])
        return self._split[message]

    def entry(self, index: int) -> Entry:
        message, place = self.place_of(index)
        return self.entries_of(message)[place]

    def _batch_from(self, first: int) -> _Batch:
        span = slice(first, first + _MESSAGES_PER_BATCH)
        exact = bytes_of(self.messages[span])
        batch = _batches.get(exact, self.wire.name)
        if batch is None:
            split = self._already_split[span] or [self.wire.split([message]) for message in self.messages[span]]
            batch = _batch_of(split)
            _batches.put(exact, batch, self.wire.name)
        return batch


def _batch_of(messages: Sequence[list[Entry]]) -> _Batch:
    digests, counted, openers = [], [], []
    size = 0
    for message in messages:
        openers.append(size)
        for entry in message:
            if is_counted(entry):
                digests.append(_digest(entry))
                counted.append(size)
            size += 1
    return _Batch(b"".join(digests), counted, openers, size)


def _digest(entry: Entry) -> bytes:
    """Like a fingerprint it ignores cache marks, key order and string or list form. Unlike one, it holds secrets."""
    content = f"{entry.role}\0{entry.call_id}\0{entry.failed}\0{_content(entry)}"
    return hashlib.sha256(utf8(content)).digest()[:_DIGEST_BYTES]


def _content(entry: Entry) -> str:
    if entry.kind == "system":
        return _lines_with_secrets(entry.text)
    if entry.kind == "call":
        return entry.tool + json.dumps(entry.arguments, sort_keys=True, default=repr)
    if entry.kind == "other":
        return "\n".join([*sorted(entry.text.split("\n")), *_media(entry)])
    if entry.hidden_tokens:
        return "\n".join([entry.text, *_media(entry)])
    return entry.text


def _media(entry: Entry) -> list[str]:
    """The data and addresses of a block's media."""
    found = []
    for string in strings(entry.block):
        if is_opaque(string) or "://" in string:
            found.append(string)
    return sorted(found)


def _lines_with_secrets(text: str) -> str:
    """A view shows the caller's present system messages, so their text may change. But a view may quote a secret."""
    harmless = set(redact(text).splitlines())
    return "\n".join(line for line in text.splitlines() if line not in harmless)
