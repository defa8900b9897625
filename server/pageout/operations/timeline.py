"""A session's context over time, and what each compaction did to it."""

from typing import Any

from pageout.archive import checkpoints
from pageout.archive.records import CheckpointRecord, PrunedRecord
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import one_line, shortened
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import action_of
from pageout.heuristics.authorship import is_host_summary

_TEXT_CHARS = 6_000
_ALL_TEXT_CHARS = 20_000_000


def timeline(transcript: Transcript) -> dict[str, Any]:
    branch = transcript.branch()
    events: list[CheckpointRecord | PrunedRecord] = []
    for stored in transcript.stored.records():
        if (stored["type"] == "checkpoint" or stored["type"] == "pruned") and branch.passes(stored["at"]):
            events.append(stored)
    events.sort(key=lambda record: -record["at"])
    chars = max(min(_TEXT_CHARS, _ALL_TEXT_CHARS // (transcript.info.last + 1)), 200)
    story = _Story(transcript)
    for entry in transcript.walk(branch.runs, media=True):
        story.add(entry, chars)
        for record in reversed([events.pop() for _ in range(len(events)) if events[-1]["at"] <= entry.number]):
            story.happen(record)
    for record in events:
        story.happen(record)
    return {
        "session": transcript.name,
        "project": transcript.info.project,
        "entries": story.entries,
        "sizes": story.sizes,
        "events": story.events,
    }


class _Story:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.entries: dict[int, dict[str, Any]] = {}
        self.sizes: list[tuple[int, int, int]] = []
        """Entry, tokens in the context, and tokens had there been no compaction."""
        self.events: list[dict[str, Any]] = []
        self._context: list[int] = []
        self._size = self._uncompacted = 0
        self._calls: dict[str, str] = {}

    def add(self, entry: Entry, chars: int) -> None:
        if entry.kind == "call":
            self._calls[entry.call_id] = f"{entry.tool} {action_of(entry).target}"
        if entry.kind == "sealed" or (entry.kind == "context" and is_host_summary(entry.text)):
            self._context, self._size = [], 0
        text, size = entry.readable(), tokens.cost(entry)
        self.entries[entry.number] = {
            "kind": entry.kind,
            "what": one_line(self._calls.get(entry.call_id, text), 140),
            "tokens": size,
            "text": text if len(text) <= chars else shortened(text, chars, (), entry.number),
        }
        self._context.append(entry.number)
        self._size, self._uncompacted = self._size + size, self._uncompacted + size
        self.sizes.append((entry.number, self._size, self._uncompacted))

    def happen(self, record: CheckpointRecord | PrunedRecord) -> None:
        event: dict[str, Any] = {key: record.get(key) for key in ("at", "by", "title", "tokens") if key in record}
        if record["type"] == "checkpoint":
            event |= {"id": f"cp-{record['number']}", "text": checkpoints.text_of(self.transcript, record["number"])}
        if "tokens" in record:
            event["fates"] = self._fates(record, event.get("text", ""))
            self._size = record["tokens"][1]
            self.sizes.append((record["at"], self._size, self._uncompacted))
        self.events.append(event)

    def _fates(self, record: CheckpointRecord | PrunedRecord, checkpoint: str) -> list[tuple[int, str]]:
        before, cut = set(self._context), set(record["shortened"])
        system = {number for number in before if self.entries[number]["kind"] == "system"}
        after = (
            before if record["type"] == "pruned" else system | {n for _, n, _ in record["layout"] if n in self.entries}
        )
        self._context = sorted(after)

        def fate(number: int) -> str:
            if number not in after:
                return "quoted" if f"[po:{number}]" in checkpoint else "dropped"
            return "returned" if number not in before else "shortened" if number in cut else "kept"

        return [(number, fate(number)) for number in sorted(before | after)]
