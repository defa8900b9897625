"""What a compaction does to each entry, and why. The preview and the report both take their words from here."""

from dataclasses import dataclass
from typing import Literal, get_args

from pageout.compaction.excerpts import one_line
from pageout.compaction.outcome import Plan
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Action, action_of

Fate = Literal["stays", "shrinks", "quoted", "goes", "returns"]
FATES: tuple[Fate, ...] = get_args(Fate)

_KIND_NAMES = {"result": "tool results", "output": "tool results", "call": "tool calls", "context": "host text"}
_OUTDATING_VERBS = {
    "read": "read again",
    "edit": "changed",
    "write": "rewritten",
    "run": "run again",
    "lookup": "looked up again",
}
_WHAT_CHARS = 90


@dataclass
class Item:
    ref: str
    kind: str
    what: str
    fate: Fate
    tokens_before: int
    tokens_after: int
    reason: str


def fate_of(was_there: bool, is_there: bool, is_shortened: bool, is_quoted: bool) -> Fate:
    if not is_there and is_quoted:
        return "quoted"
    if not is_there:
        return "goes"
    if not was_there:
        return "returns"
    if is_shortened:
        return "shrinks"
    return "stays"


class Fates:
    """The items of one plan."""

    def __init__(self, entries: list[Entry], plan: Plan, old_checkpoint: Entry | None) -> None:
        self._entries = entries
        self._plan = plan
        self._old_checkpoint = old_checkpoint
        self._window = {entry.number for entry in plan.window}
        self._calls: dict[str, tuple[Entry, Action]] = {}
        for entry in (*plan.entries, *entries):
            if entry.kind == "call":
                self._calls[entry.call_id] = entry, action_of(entry)
        self._outdated = self._outdated_calls()

    def items(self) -> list[Item]:
        planned = {_identity(entry): entry for entry in self._plan.entries}
        items = []
        for entry in self._entries:
            items.append(self._item(entry, planned.pop(_identity(entry), None)))
        for entry in planned.values():
            items.append(self._item(None, entry))
        return items

    def _item(self, before: Entry | None, after: Entry | None) -> Item:
        entry = before or after
        assert entry
        sizes = _size(before), _size(after)
        fate = fate_of(bool(before), bool(after), sizes[1] < sizes[0], entry.number in self._plan.quoted)
        if entry is self._old_checkpoint:
            return Item("checkpoint", "checkpoint", "of the session", fate, *sizes, "replaced by the new checkpoint")
        if entry is self._plan.checkpoint:
            return Item("checkpoint", "checkpoint", "of the session", fate, *sizes, "rebuilt from the archive")
        kind = _KIND_NAMES.get(entry.kind, entry.kind)
        return Item(f"po:{entry.number}", kind, self._what(entry), fate, *sizes, self._reason(entry, fate))

    def _what(self, entry: Entry) -> str:
        about = entry.text
        if entry.call_id in self._calls:
            call, action = self._calls[entry.call_id]
            about = f"{call.tool} {action.target}"
        return f"{entry.kind} {one_line(about, _WHAT_CHARS)}"

    def _reason(self, entry: Entry, fate: Fate) -> str:
        if fate == "returns":
            return "likely to be needed again"
        if entry.is_system and fate == "goes":
            return "it has expired, or a later system message replaces it"
        if entry.is_system:
            return "a system message that still holds"
        if fate == "quoted":
            return "the checkpoint tells it, whole or in part"
        if fate == "goes":
            return self._reason_to_go(entry)
        if not self._plan.checkpoint:
            reasons = {"stays": "not pruned", "shrinks": "cut to a receipt"}
        elif entry.number in self._window:
            reasons = {"stays": "one of the newest steps", "shrinks": "too large to stay whole"}
        else:
            reasons = {"stays": "likely to be needed again", "shrinks": "cut to a receipt and the passages that matter"}
        return reasons[fate]

    def _reason_to_go(self, entry: Entry) -> str:
        if entry.kind == "thinking":
            return "thinking is not valid after an edit"
        return self._outdated.get(entry.call_id, "old, and not in use")

    def _outdated_calls(self) -> dict[str, str]:
        """For each call that a later one makes out of date, how."""
        later: dict[str, str] = {}
        reasons = {}
        for call, action in sorted(self._calls.values(), key=lambda pair: -pair[0].number):
            subject = action.target
            if len(action.paths) == 1:
                subject = action.paths[0]
            if subject in later:
                reasons[call.call_id] = later[subject]
            if action.effect in _OUTDATING_VERBS:
                later[subject] = f"{_OUTDATING_VERBS[action.effect]} later, at po:{call.number}"
        return reasons


def _identity(entry: Entry) -> int:
    return entry.number or id(entry)


def _size(entry: Entry | None) -> int:
    if entry is None:
        return 0
    return tokens.cost(entry)
