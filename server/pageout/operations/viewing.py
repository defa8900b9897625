"""The history that a call works on: the caller's own, or its last compaction plus what is new."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pageout.archive.fingerprints import digest
from pageout.archive.transcript import Transcript
from pageout.archive.views import View, Views
from pageout.archive.views.recipe import Kept
from pageout.compaction.options import Options
from pageout.compaction.outcome import Plan
from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.protocols import Wire
from pageout.wires import History

_SHAPING_OPTIONS = ("budget_tokens", "keep_steps", "mode", "keep", "focus", "notes")
_PASSING_KINDS = ("user", "context", "system", "result")


class Traced(NamedTuple):
    entries: list[Entry]
    sources: list[int | None]
    """Each entry's index among the caller's."""


class Viewed:
    """A history as the model gets it, and where each of its entries is in the caller's."""

    def __init__(self, views: Views, view: View | None, options: Options) -> None:
        self._options = options
        self.views = views
        self.view = view
        given, wire = views.outline.messages, views.outline.wire
        self._shortened: set[int] = set()
        """The indexes of the entries that an earlier compaction shortened."""
        self._sources: list[int | None] = []
        if view is None:
            self.history = History(given, wire, wire.split(given))
            self._sources += range(len(self.history.entries))
            return
        front = wire.join(kept.entry for kept in view.kept)
        messages = [*front, *given[view.messages_covered :]]
        self.history = History(messages, wire, wire.split(messages))
        self._trace(view, len(front))

    def as_it_is(self) -> Traced:
        entries = self.history.entries
        if not self._shortened:
            return Traced(entries, self._sources)
        return self.in_callers_terms(entries, range(len(entries)))

    def in_callers_terms(self, entries: Sequence[Entry], sources: Sequence[int | None]) -> Traced:
        """Turn indexes into this history into indexes into the caller's."""
        traced = Traced([], [])
        for entry, index in zip(entries, sources, strict=True):
            if index in self._shortened:
                entry = replace(entry, shortened=True)
            traced.entries.append(entry)
            traced.sources.append(None if index is None else self._sources[index])
        return traced

    def save(self, traced: Traced, plan: Plan, checkpoint: str | None, size: int) -> None:
        """Keep a compaction for a caller that sends the full history again. Call it inside `writing`."""
        if self.view is None:
            self.views.outline.reuse(self.history.entries)
        kept = list(map(Kept, *traced))
        about = {"options": _shape_of(self._options), "checkpoint": checkpoint, "tokens_before": size}
        self.views.save(kept, self.view, about, self._passing(kept, plan))

    def _passing(self, kept: list[Kept], plan: Plan) -> int:
        """How many entries after the model's last turn stay as they are, and so may carry a per-request reminder."""
        outline = self.views.outline
        end = outline.index_of(outline.count() - 1)
        quoted_calls = {entry.call_id for entry in plan.entries if entry.call_id and entry.number in plan.quoted}
        for count, (entry, source) in enumerate(reversed(kept)):
            is_quoted = entry.number in plan.quoted or entry.call_id in quoted_calls
            if source != end - count or is_quoted or entry.shortened or entry.kind not in _PASSING_KINDS:
                return count
            given = outline.entry(end - count)
            if entry.block != given.block or not _is_joined_alike(kept[: len(kept) - count], given, outline.wire):
                return count
        return 0

    def _trace(self, view: View, front_messages: int) -> None:
        """Joining may leave out or merge entries, so those that come back from it are matched by their text."""
        by_text: dict[str, deque[Kept]] = defaultdict(deque)
        for kept in view.kept:
            by_text[kept.entry.text].append(kept)
        opened = 0
        for index, entry in enumerate(self.history.entries):
            opened += entry.opens
            if opened > front_messages:
                break
            candidates = by_text[entry.text]
            kept = candidates.popleft() if candidates else Kept(entry, None)
            self._sources.append(kept.source)
            if kept.entry.shortened:
                self._shortened.add(index)
        new_entries = len(self.history.entries) - len(self._sources)
        self._sources += range(view.entries_covered, view.entries_covered + new_entries)


def _is_joined_alike(kept: list[Kept], given: Entry, wire: Wire) -> bool:
    """Whether the last of `kept` is sent the same when it comes as something new."""
    *before, last = (one.entry for one in kept[-2:])
    return wire.join([*before, last]) == wire.join([*before, given])


def histories_to_try(transcript: Transcript, messages: list[Message], wire: Wire, options: Options) -> list[Viewed]:
    """Usually one. A history that comes again with other options is first tried without what it got last time."""
    views = Views(transcript.connection.store, transcript.name, messages, wire)
    try:
        matching = views.matching()
        view = next(matching, None) if options.keep_view else None
        viewed = [Viewed(views, view, options)]
        if view and view.is_repeat and view.about.get("options") != _shape_of(options):
            earlier = next((other for other in matching if not other.is_repeat), None)
            viewed.insert(0, Viewed(views, earlier, options))
    except BadInput:
        # Only the whole history gives the fault's true position.
        wire.split(messages)
        raise
    return viewed


def _shape_of(options: Options) -> str:
    return digest(repr([getattr(options, name) for name in _SHAPING_OPTIONS]))
