"""What a plan does to each entry, and why."""

from dataclasses import dataclass
from typing import Literal

from pageout.compaction.excerpts import one_line
from pageout.compaction.outcome import Plan
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Action, action_of

Fate = Literal["stays", "shrinks", "goes", "returns"]
FATES: tuple[Fate, ...] = ("stays", "shrinks", "goes", "returns")
_KIND_NAMES = {
    "result": "tool results",
    "call": "tool calls",
    "user": "user",
    "assistant": "assistant",
    "context": "host text",
}


@dataclass
class Item:
    ref: str
    kind: str
    what: str
    fate: Fate
    tokens_before: int
    tokens_after: int
    reason: str


def fates_of(entries: list[Entry], plan: Plan, old_checkpoint: Entry | None) -> list[Item]:
    kept = {entry.number or id(entry): entry for entry in plan.entries}
    window = {entry.number for entry in plan.window}
    calls = {entry.call_id: (entry, action_of(entry)) for entry in (*plan.entries, *entries) if entry.kind == "call"}
    superseded = _superseded(list(calls.values()))
    items = []
    for entry in entries:
        new = kept.pop(entry.number or id(entry), None)
        sizes = tokens.cost(entry), tokens.cost(new) if new else 0
        fate: Fate = "goes" if not new else "shrinks" if sizes[1] < sizes[0] else "stays"
        reason = (
            "replaced by the new checkpoint"
            if entry is old_checkpoint
            else _reason(entry, fate, plan, window, superseded)
        )
        items.append(_item(entry, entry is old_checkpoint, calls, fate, sizes, reason))
    for entry in kept.values():
        reason = "rebuilt from the archive" if entry is plan.checkpoint else "likely to be needed again"
        items.append(_item(entry, entry is plan.checkpoint, calls, "returns", (0, tokens.cost(entry)), reason))
    return items


def _item(
    entry: Entry,
    is_checkpoint: bool,
    calls: dict[str, tuple[Entry, Action]],
    fate: Fate,
    sizes: tuple[int, int],
    reason: str,
) -> Item:
    if is_checkpoint:
        return Item("checkpoint", "checkpoint", "of the session", fate, *sizes, reason)
    call, action = calls.get(entry.call_id, (None, None))
    about = f"{call.tool} {action.target}" if call and action else entry.text
    return Item(
        f"po:{entry.number}",
        _KIND_NAMES.get(entry.kind, entry.kind),
        f"{entry.kind} {one_line(about, 90)}",
        fate,
        *sizes,
        reason,
    )


def _superseded(calls: list[tuple[Entry, Action]]) -> dict[str, str]:
    """For each call that a later one makes out of date, how."""
    later: dict[str, str] = {}
    reasons = {}
    for call, action in sorted(calls, key=lambda pair: -pair[0].number):
        subject = action.paths[0] if len(action.paths) == 1 else action.target
        if subject in later:
            reasons[call.call_id] = later[subject]
        if verb := {"read": "read again", "edit": "changed", "write": "rewritten", "run": "run again"}.get(
            action.effect
        ):
            later[subject] = f"{verb} later, at po:{call.number}"
    return reasons


def _reason(entry: Entry, fate: Fate, plan: Plan, window: set[int], superseded: dict[str, str]) -> str:
    if entry.kind == "system":
        return "system messages are never touched"
    if fate != "goes" and not plan.checkpoint:
        return "not pruned" if fate == "stays" else "cut to a receipt"
    if fate != "goes" and entry.number in window:
        return "one of the newest steps" if fate == "stays" else "too large to stay whole"
    if fate != "goes":
        return "likely to be needed again" if fate == "stays" else "cut to a receipt and the passages that matter"
    if entry.kind == "thinking":
        return "thinking is not valid after an edit"
    if plan.checkpoint and entry.kind in ("user", "assistant") and f"[po:{entry.number}]" in plan.checkpoint.text:
        return "moves into the checkpoint"
    return superseded.get(entry.call_id, "old, and not in use")
