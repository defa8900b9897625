"""A session's context over time, and what each compaction did to it."""

import re
from collections import deque
from itertools import zip_longest
from typing import Any, NamedTuple

from pageout.archive import checkpoints
from pageout.archive.catch_up import follows_log, unsummarised_compactions
from pageout.archive.kept_spans import Spans, text_of_spans
from pageout.archive.quotes import quotes_by_entry
from pageout.archive.records import CheckpointRecord, PrunedRecord
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import one_line, shortened
from pageout.compaction.fates import fate_of
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import action_of
from pageout.heuristics.authorship import replaces_history

_TEXT_CHARS = 6_000
_LEAST_TEXT_CHARS = 200
_ALL_TEXT_CHARS = 20_000_000
_WHAT_CHARS = 140
_QUOTED_REF = re.compile(r"\[po:(\d+)\]")

_Event = CheckpointRecord | PrunedRecord


class _Row(NamedTuple):
    number: int
    fate: str
    """Empty where a host compacted, since Pageout cannot know what its summary holds."""
    tokens_kept: int | None = None
    """Of an entry that was kept in part, if that is known."""
    quote: str | None = None
    """The part, if that is known. Empty where only a receipt stayed."""


class _Part(NamedTuple):
    """What the context holds of an entry that was shortened."""

    tokens: int | None = None
    text: str | None = None


class _Size(NamedTuple):
    number: int
    in_context: int
    uncompacted: int


def timeline(transcript: Transcript) -> dict[str, Any]:
    branch = transcript.branch()
    events: list[_Event] = []
    for stored in transcript.stored.records():
        if (stored["type"] == "checkpoint" or stored["type"] == "pruned") and branch.passes(stored["at"]):
            events.append(stored)
    waiting = deque(sorted(events, key=lambda record: record["at"]))
    chars = max(min(_TEXT_CHARS, _ALL_TEXT_CHARS // (transcript.info.last + 1)), _LEAST_TEXT_CHARS)
    by_host = set(unsummarised_compactions(transcript))
    context = _Context(transcript)
    for entry in transcript.walk(branch.runs, media=True):
        context.add_entry(entry, chars)
        while waiting and waiting[0]["at"] <= entry.number:
            context.add_event(waiting.popleft())
        if entry.number in by_host:
            context.add_host_compaction()
    for record in waiting:
        context.add_event(record)
    return {
        "session": transcript.name,
        "title": _heading(transcript.info.title),
        "project": transcript.project,
        "entries": context.entries,
        "sizes": context.sizes,
        "events": context.events,
        "now": [context.row(number, "stays") for number in sorted(context.held)],
    }


class _Context:
    """Follows what the model's context holds, entry by entry."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        # In a replay, or in messages that a caller sends, a host's summary stands beside the history that it retells.
        self._summaries_replace = follows_log(transcript)
        self.entries: dict[int, dict[str, Any]] = {}
        self.sizes: list[_Size] = []
        self.events: list[dict[str, Any]] = []
        self.held: set[int] = set()
        self._turns: set[int] = set()
        self._quoted: set[int] = set()
        self._parts: dict[int, _Part] = {}
        self._size = 0
        self._uncompacted = 0
        self._calls: dict[str, str] = {}
        self._measured_sizes = 0
        """How many of `sizes` come before the end of the last compaction."""

    def add_entry(self, entry: Entry, chars: int) -> None:
        if entry.kind == "call":
            self._calls[entry.call_id] = f"{entry.tool} {action_of(entry).target}"
        if entry.kind == "user":
            self._turns.add(entry.number)
        text, size = entry.readable(), tokens.cost(entry)
        what = _heading(self._calls.get(entry.call_id, text))
        if len(text) > chars:
            text = shortened(text, chars, (), entry.number)
        self.entries[entry.number] = {"kind": entry.kind, "what": what, "tokens": size, "text": text}
        if replaces_history(entry) and (self._summaries_replace or entry.kind == "sealed"):
            self.add_host_compaction(entry.readable(), size)
        else:
            self._size += size
        self.held.add(entry.number)
        self._uncompacted += size
        self.sizes.append(_Size(entry.number, self._size, self._uncompacted))

    def add_host_compaction(self, summary: str = "", summary_size: int = 0) -> None:
        if not self.held:
            self._size += summary_size
            return
        at = self.sizes[-1].number
        rows = [_Row(number, "") for number in sorted(self.held)]
        event = {"at": at, "by": "host", "tokens": [self._size, summary_size], "fates": rows}
        if summary:
            event["text"] = summary
        self.events.append(event)
        self.held, self._quoted, self._parts = set(), set(), {}
        self._drop_to(at, summary_size)

    def add_event(self, record: _Event) -> None:
        event: dict[str, Any] = {key: record.get(key) for key in ("at", "by", "title", "tokens") if key in record}
        if record["type"] == "checkpoint":
            event["id"] = f"cp-{record['number']}"
            event["text"] = checkpoints.text_of(self._transcript, record["number"])
        if "tokens" in record:
            before, after = record["tokens"]
            event["fates"] = self._compact(record, event.get("text", ""))
            self._rise_to(record["at"], before)
            self._drop_to(record["at"], after)
        self.events.append(event)

    def _rise_to(self, at: int, measured: int) -> None:
        """The archive lacks some of what a compaction counts, such as reminders. Spread that over the entries."""
        start = self.sizes[self._measured_sizes - 1].in_context if self._measured_sizes else 0
        if self._size > start and measured > start:
            scale = (measured - start) / (self._size - start)
            for index in range(self._measured_sizes, len(self.sizes)):
                size = self.sizes[index]
                self.sizes[index] = size._replace(in_context=start + round((size.in_context - start) * scale))
        self.sizes.append(_Size(at, measured, self._uncompacted))

    def _drop_to(self, at: int, size: int) -> None:
        self._size = size
        self.sizes.append(_Size(at, size, self._uncompacted))
        self._measured_sizes = len(self.sizes)

    def _compact(self, record: _Event, checkpoint: str) -> list[_Row]:
        """A row for all that the context held or holds, and for each of the user's turns, however old."""
        before, cut = self.held, set(record["shortened"])
        self._note_parts(record)
        if record["type"] == "pruned":
            return [self._row(number, before, cut, "") for number in sorted(before)]
        quoted_before = self._quoted
        self._quoted = set(_quoted_by(record, checkpoint)) & self.entries.keys()
        self.held = {number for number in before if self.entries[number]["kind"] == "system"}
        self.held |= {number for _, number, _ in record["layout"]} & self.entries.keys()
        quotes = quotes_by_entry(checkpoint)
        numbers = before | self.held | quoted_before | self._quoted | self._turns
        return [self._row(number, before, cut, quotes.get(number, "")) for number in sorted(numbers)]

    def _note_parts(self, record: _Event) -> None:
        spans: list[Spans] = [[]] * len(record["shortened"])
        if record["type"] == "checkpoint":
            # An earlier excerpt that stays as it is has no place in `shortened`.
            excerpts = set()
            for hash_, number, _ in record["layout"]:
                if number in self._parts and hash_ != self._transcript.hash_of(number):
                    excerpts.add(number)
            self._parts = {number: self._parts[number] for number in excerpts}
            spans = record.get("shortened_spans", [])
            if record.get("removed"):
                # A text was forgotten, which moves all that follows it.
                spans = []
        for number, size, kept in zip_longest(record["shortened"], record.get("shortened_tokens", []), spans):
            self._parts[number] = _Part(size, self._text_of(number, kept))

    def _text_of(self, number: int, spans: Spans | None) -> str | None:
        if spans is None:
            return None
        if not spans:
            return ""
        original = self._transcript.entries([number]).get(number)
        if original is None:
            return None
        return text_of_spans(original.text, spans)

    def row(self, number: int, fate: str) -> _Row:
        return _Row(number, fate, *self._parts.get(number, _Part()))

    def _row(self, number: int, before: set[int], cut: set[int], quote: str) -> _Row:
        fate = fate_of(number in before, number in self.held, number in cut, number in self._quoted)
        if fate != "quoted" or not quote:
            return self.row(number, fate)
        if self.entries[number]["text"].split() == quote.split():
            return _Row(number, fate)
        return _Row(number, fate, tokens.count(quote), quote)


def _heading(text: str) -> str:
    """The page sets it as text, so closing tags need no escape."""
    return one_line(text, _WHAT_CHARS).replace("<\\/", "</")


def _quoted_by(record: CheckpointRecord, text: str) -> list[int]:
    """A record from release 0.1.0 does not say, so its text has to."""
    if "quoted" in record:
        return record["quoted"]
    return list(map(int, _QUOTED_REF.findall(text)))
