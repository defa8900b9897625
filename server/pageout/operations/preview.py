"""`prune_preview`: a plan, described."""

from collections import Counter
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Literal

from pageout.compaction.excerpts import one_line
from pageout.compaction.options import Options
from pageout.compaction.plan import Plan, Status
from pageout.conversation import tokens
from pageout.conversation.actions import Action, action_of
from pageout.conversation.authorship import is_host_summary
from pageout.conversation.entry import Entry, Message
from pageout.conversation.refs import ranges
from pageout.formats import detect
from pageout.formats.anthropic import PLAIN_TEXT
from pageout.operations.compact import Compactor
from pageout.settings import Settings
from pageout.store import checkpoints
from pageout.store.catch_up import follows_log
from pageout.store.recognition import find_checkpoint
from pageout.store.transcript import Transcript

Fate = Literal["stays", "shrinks", "goes", "returns"]
FATES: tuple[Fate, ...] = ("stays", "shrinks", "goes", "returns")
KIND_NAMES = {
    "result": "tool results",
    "call": "tool calls",
    "user": "user",
    "assistant": "assistant",
    "context": "host text",
}
_ITEMS_SHOWN = 8


@dataclass
class Item:
    ref: str
    kind: str
    what: str
    fate: Fate
    tokens_before: int
    tokens_after: int
    reason: str


@dataclass
class Preview:
    status: Status
    session: str
    tokens_before: int
    tokens_after: int
    reason: str
    payback_calls: int
    before_by_kind: dict[str, int]
    after_by_kind: dict[str, int]
    items: list[Item]
    """Largest first."""

    def __str__(self) -> str:
        if self.status != "compacted":
            outcome = "change nothing" if self.status == "unchanged" else "not fit"
            return f"compact would {outcome}: {self.reason} ({self.tokens_before:,} tokens). Session: {self.session}"
        lines = [
            f"compact would go from {self.tokens_before:,} to {self.tokens_after:,} tokens. Session: {self.session}",
            f"With prompt caching it pays back after {self.payback_calls} model calls.",
        ]
        for fate in FATES:
            if items := [item for item in self.items if item.fate == fate]:
                before, after = sum(i.tokens_before for i in items), sum(i.tokens_after for i in items)
                lines.append(
                    f"\n{fate.capitalize()}: {len(items)} entries, {before:,} to {after:,} tokens{_refs(items)}"
                )
                lines += [
                    f"- {i.ref} {i.what}: {i.tokens_before:,} to {i.tokens_after:,}; {i.reason}"
                    for i in items[:_ITEMS_SHOWN]
                ]
        return "\n".join(
            [*lines, "\nEverything stays readable by ref. To hold an entry whole, pass its ref in `keep`."]
        )


def _refs(items: list[Item]) -> str:
    runs = ranges(int(item.ref[3:]) for item in items if item.ref.startswith("po:"))
    return f" ({', '.join(map(str, runs[:12]))}{', …' if len(runs) > 12 else ''})" if runs else ""


def preview_history(
    transcript: Transcript, named: bool, messages: list[Message], options: Options, settings: Settings
) -> Preview:
    wire = detect(messages)
    entries = wire.split(messages)
    found = find_checkpoint(transcript, entries)
    # A fork would start as a copy of the session that owns the checkpoint.
    owner = found.owner if found and not follows_log(transcript) else transcript
    compactor = Compactor(owner, entries, wire, options, settings)
    compactor.name = transcript.name if named else owner.name
    compactor.recognise(found)
    return _describe(compactor, compactor.plan(may_summarise=False))


def preview_archived(transcript: Transcript, options: Options, settings: Settings) -> Preview:
    entries, size = _context_in_archive(transcript)
    if not entries:
        return Preview("unchanged", transcript.name, 0, 0, "Pageout cannot see this conversation", 0, {}, {}, [])
    compactor = Compactor(
        transcript, entries, PLAIN_TEXT, replace(options, trigger_tokens=options.trigger_tokens or 0), settings
    )
    compactor.tally.size = size
    return _describe(compactor, compactor.plan(may_summarise=False))


def _describe(compactor: Compactor, plan: Plan) -> Preview:
    old_checkpoint = compactor.entries[compactor.found.index] if compactor.found else None
    before, after = (
        compactor.tally.size,
        tokens.total(plan.entries) if plan.status == "compacted" else compactor.tally.size,
    )
    items = _items(compactor.entries, plan, old_checkpoint)
    by_kind = [Counter[str](), Counter[str]()]
    for item in items:
        by_kind[0][item.kind] += item.tokens_before
        by_kind[1][item.kind] += item.tokens_after
    payback = _payback(compactor.entries, plan.entries, before - after, compactor.settings)
    items.sort(key=lambda item: -max(item.tokens_before, item.tokens_after))
    name = compactor.name
    return Preview(plan.status, name, before, after, plan.reason, payback, dict(+by_kind[0]), dict(+by_kind[1]), items)


def _payback(before: list[Entry], after: list[Entry], freed: int, settings: Settings) -> int:
    """Everything behind the first change is written to the cache again; each later call reads less."""
    if freed <= 0 or not settings.cache_read_price:
        return 0
    uncached = tokens.total(after) - tokens.common_start(before, after)
    rewritten = uncached * (settings.cache_write_price - settings.cache_read_price)
    return max(ceil(rewritten / (freed * settings.cache_read_price) - 1), 0)


def _items(entries: list[Entry], plan: Plan, old_checkpoint: Entry | None) -> list[Item]:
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
        KIND_NAMES.get(entry.kind, entry.kind),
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
    if fate == "stays":
        return (
            "one of the newest steps"
            if entry.number in window
            else "likely to be needed again"
            if plan.checkpoint
            else "not pruned"
        )
    if fate == "shrinks":
        return (
            "too large to stay whole"
            if entry.number in window
            else "cut to a receipt and the passages that matter"
            if plan.checkpoint
            else "cut to a receipt"
        )
    if entry.kind == "thinking":
        return "thinking is not valid after an edit"
    if plan.checkpoint and entry.kind in ("user", "assistant") and f"[po:{entry.number}]" in plan.checkpoint.text:
        return "moves into the checkpoint"
    return superseded.get(entry.call_id, "old, and not in use")


def _context_in_archive(transcript: Transcript) -> tuple[list[Entry], int]:
    """What the host holds now, as far as its log shows: the entries since the last compaction, and their size."""
    branch = transcript.branch()
    own = (record for record in checkpoints.listed(transcript) if record["by"] == "pageout")
    last: dict[str, Any] = next((record for record in own if branch.passes(record["at"])), {"at": 0})
    entries = list(transcript.walk(branch.after(last["floor" if "floor" in last else "at"]), media=True))
    cuts = [i for i, e in enumerate(entries) if e.kind == "sealed" or (e.kind == "context" and is_host_summary(e.text))]
    if cuts:
        return entries[cuts[-1] :], tokens.total(entries[cuts[-1] :])
    pruned = transcript.mark("state", "pruned")
    last = pruned if pruned and pruned["at"] >= last["at"] and branch.passes(pruned["at"]) else last
    return entries, last.get("tokens", [0, 0])[1] + tokens.total(e for e in entries if e.number > last["at"])
