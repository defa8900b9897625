"""`prune_preview`: a plan, described."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

from pageout.archive.branch import Branch
from pageout.archive.catch_up import follows_log
from pageout.archive.provenance import detach_checkpoint, find_checkpoint, owner_of
from pageout.archive.transcript import Transcript
from pageout.compaction.fates import FATES, Fate, Fates, Item
from pageout.compaction.options import Options
from pageout.compaction.outcome import Plan, Status
from pageout.compaction.sizes import NOW
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.conversation.refs import ranges
from pageout.heuristics.authorship import replaces_history
from pageout.operations.compact import Compactor
from pageout.operations.viewing import histories_to_try
from pageout.protocols import Wire
from pageout.settings import Settings
from pageout.wires import History
from pageout.wires.anthropic import PLAIN_TEXT

_ITEMS_SHOWN = 8
_RANGES_SHOWN = 12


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

    @property
    def payback(self) -> str:
        when = {0: "at once", 1: "after 1 model call"}.get(
            self.payback_calls, f"after {self.payback_calls} model calls"
        )
        return f"With prompt caching it pays back {when}."

    def __str__(self) -> str:
        if self.status != "compacted":
            outcome = "change nothing" if self.status == "unchanged" else "not fit"
            size = f"The history has {self.tokens_before:,} tokens."
            return f"compact would {outcome}: {self.reason}. {size} Session: {self.session}"
        lines = [
            f"compact would go from {self.tokens_before:,} to {self.tokens_after:,} tokens. Session: {self.session}",
            self.payback,
        ]
        for fate in FATES:
            lines += _lines_for(fate, [item for item in self.items if item.fate == fate])
        lines.append("\nEverything stays readable by ref. To hold an entry whole, pass its ref in `keep`.")
        return "\n".join(lines)


def _lines_for(fate: Fate, items: list[Item]) -> list[str]:
    if not items:
        return []
    before = sum(item.tokens_before for item in items)
    after = sum(item.tokens_after for item in items)
    lines = [f"\n{fate.capitalize()}: {len(items)} entries, {before:,} to {after:,} tokens{_refs(items)}"]
    for item in items[:_ITEMS_SHOWN]:
        lines.append(f"- {item.ref} {item.what}: {item.tokens_before:,} to {item.tokens_after:,}; {item.reason}")
    return lines


def _refs(items: list[Item]) -> str:
    runs = ranges(int(item.ref.removeprefix("po:")) for item in items if item.ref.startswith("po:"))
    if not runs:
        return ""
    listed = list(map(str, runs[:_RANGES_SHOWN]))
    if len(runs) > _RANGES_SHOWN:
        listed.append("…")
    return f" ({', '.join(listed)})"


def preview_history(
    transcript: Transcript, messages: list[Message], wire: Wire, options: Options, settings: Settings
) -> Preview:
    for viewed in histories_to_try(transcript, messages, wire, options):
        preview = _preview(transcript, viewed.history, options, settings)
        if preview.status == "compacted":
            break
    return preview


def _preview(transcript: Transcript, history: History, options: Options, settings: Settings) -> Preview:
    detach_checkpoint(transcript, history.entries)
    found = find_checkpoint(transcript, history.entries)
    # A fork would start as a copy of the session that compacted it.
    owner = transcript if follows_log(transcript) else owner_of(transcript, history.entries)
    compactor = Compactor(owner, history, options, settings)
    compactor.name = transcript.name
    compactor.recognise(found)
    return _describe(compactor, compactor.plan(may_summarise=False))


def preview_archived(transcript: Transcript, options: Options, settings: Settings) -> Preview:
    entries, size = _context_in_archive(transcript)
    if not entries:
        return Preview("unchanged", transcript.name, 0, 0, "Pageout cannot see this conversation", 0, {}, {}, [])
    options = options.changed(trigger_tokens=options.trigger_tokens or NOW)
    compactor = Compactor(transcript, History([], PLAIN_TEXT, entries), options, settings)
    compactor.tally.size = size
    return _describe(compactor, compactor.plan(may_summarise=False))


def _describe(compactor: Compactor, plan: Plan) -> Preview:
    old_checkpoint = compactor.entries[compactor.found.index] if compactor.found else None
    before = after = compactor.tally.size
    if plan.status == "compacted":
        after = tokens.total(plan.entries)
    items = Fates(compactor.entries, plan, old_checkpoint).items()
    before_by_kind: Counter[str] = Counter()
    after_by_kind: Counter[str] = Counter()
    for item in items:
        before_by_kind[item.kind] += item.tokens_before
        after_by_kind[item.kind] += item.tokens_after
    return Preview(
        status=plan.status,
        session=compactor.name,
        tokens_before=before,
        tokens_after=after,
        reason=plan.reason,
        payback_calls=_payback(compactor.entries, plan.entries, before - after, compactor.settings),
        before_by_kind=dict(+before_by_kind),
        after_by_kind=dict(+after_by_kind),
        items=sorted(items, key=lambda item: -max(item.tokens_before, item.tokens_after)),
    )


def _payback(before: list[Entry], after: list[Entry], freed: int, settings: Settings) -> int:
    """Everything behind the first change is written to the cache again; each later call reads less."""
    if freed <= 0 or not settings.cache_read_price:
        return 0
    uncached = tokens.total(after) - tokens.common_start(before, after)
    rewritten = uncached * (settings.cache_write_price - settings.cache_read_price)
    return max(ceil(rewritten / (freed * settings.cache_read_price) - 1), 0)


def _context_in_archive(transcript: Transcript) -> tuple[list[Entry], int]:
    """What the host holds now, as far as its log shows: the entries since the last compaction, and their size."""
    branch = transcript.branch()
    last = _last_compaction(transcript, branch)
    entries = list(transcript.walk(branch.after(last.get("floor", last["at"])), media=True))
    for index in reversed(range(len(entries))):
        if replaces_history(entries[index]):
            return entries[index:], tokens.total(entries[index:])
    pruned = transcript.state("pruned")
    if pruned and pruned["at"] >= last["at"] and branch.passes(pruned["at"]):
        last = pruned
    _, size_then = last.get("tokens", [0, 0])
    return entries, size_then + tokens.total(entry for entry in entries if entry.number > last["at"])


def _last_compaction(transcript: Transcript, branch: Branch) -> Mapping[str, Any]:
    for record in transcript.stored.checkpoints():
        if record["by"] == "pageout" and branch.passes(record["at"]):
            return record
    return {"at": 0}
