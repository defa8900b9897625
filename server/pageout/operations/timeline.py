"""A session's context over time, and what each compaction did to it."""

import re
from collections import deque
from typing import Any

from pageout.archive import checkpoints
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


def timeline(transcript: Transcript) -> dict[str, Any]:
    branch = transcript.branch()
    events: list[_Event] = []
    for stored in transcript.stored.records():
        if (stored["type"] == "checkpoint" or stored["type"] == "pruned") and branch.passes(stored["at"]):
            events.append(stored)
    waiting = deque(sorted(events, key=lambda record: record["at"]))
    chars = max(min(_TEXT_CHARS, _ALL_TEXT_CHARS // (transcript.info.last + 1)), _LEAST_TEXT_CHARS)
    context = _Context(transcript)
    for entry in transcript.walk(branch.runs, media=True):
        context.add_entry(entry, chars)
        while waiting and waiting[0]["at"] <= entry.number:
            context.add_event(waiting.popleft())
    for record in waiting:
        context.add_event(record)
    return {
        "session": transcript.name,
        "project": transcript.project,
        "entries": context.entries,
        "sizes": context.sizes,
        "events": context.events,
    }


class _Context:
    """Follows what the model's context holds, entry by entry."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self.entries: dict[int, dict[str, Any]] = {}
        self.sizes: list[tuple[int, int, int]] = []
        """Entry, tokens in the context, and tokens had there been no compaction."""
        self.events: list[dict[str, Any]] = []
        self._held: set[int] = set()
        self._size = 0
        self._uncompacted = 0
        self._calls: dict[str, str] = {}

    def add_entry(self, entry: Entry, chars: int) -> None:
        if entry.kind == "call":
            self._calls[entry.call_id] = f"{entry.tool} {action_of(entry).target}"
        if replaces_history(entry):
            self._held, self._size = set(), 0
        text, size = entry.readable(), tokens.cost(entry)
        what = one_line(self._calls.get(entry.call_id, text), _WHAT_CHARS)
        if len(text) > chars:
            text = shortened(text, chars, (), entry.number)
        self.entries[entry.number] = {"kind": entry.kind, "what": what, "tokens": size, "text": text}
        self._held.add(entry.number)
        self._size += size
        self._uncompacted += size
        self.sizes.append((entry.number, self._size, self._uncompacted))

    def add_event(self, record: _Event) -> None:
        event: dict[str, Any] = {key: record.get(key) for key in ("at", "by", "title", "tokens") if key in record}
        quoted: list[int] = []
        if record["type"] == "checkpoint":
            event["id"] = f"cp-{record['number']}"
            event["text"] = checkpoints.text_of(self._transcript, record["number"])
            quoted = _quoted_by(record, event["text"])
        if "tokens" in record:
            event["fates"] = self._compact(record, set(quoted))
            self._size = record["tokens"][1]
            self.sizes.append((record["at"], self._size, self._uncompacted))
        self.events.append(event)

    def _compact(self, record: _Event, quoted: set[int]) -> list[tuple[int, str]]:
        """Gives each entry's fate."""
        before, cut = self._held, set(record["shortened"])
        if record["type"] == "checkpoint":
            self._held = {number for number in before if self.entries[number]["kind"] == "system"}
            self._held |= {number for _, number, _ in record["layout"]} & self.entries.keys()
        return [
            (number, fate_of(number in before, number in self._held, number in cut, number in quoted))
            for number in sorted(before | self._held)
        ]


def _quoted_by(record: CheckpointRecord, text: str) -> list[int]:
    """A record from release 0.1.0 does not say, so its text has to."""
    if "quoted" in record:
        return record["quoted"]
    return list(map(int, _QUOTED_REF.findall(text)))
