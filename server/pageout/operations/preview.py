"""`prune_preview`: a plan, described."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from pageout.archive.catch_up import follows_log
from pageout.archive.provenance import detach_checkpoint, find_checkpoint, owner_of
from pageout.archive.transcript import Transcript
from pageout.compaction.fates import FATES, Item, fates_of
from pageout.compaction.options import Options
from pageout.compaction.outcome import Plan, Status
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.refs import ranges
from pageout.heuristics.authorship import is_host_summary
from pageout.operations.compact import Compactor
from pageout.settings import Settings
from pageout.wires import History
from pageout.wires.anthropic import PLAIN_TEXT

_ITEMS_SHOWN = 8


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
        calls = self.payback_calls
        when = f"after {calls} model call{'' if calls == 1 else 's'}" if calls else "at once"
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
    transcript: Transcript, named: bool, history: History, options: Options, settings: Settings
) -> Preview:
    transcript = transcript if named else owner_of(transcript, history.entries)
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
    compactor = Compactor(
        transcript,
        History([], PLAIN_TEXT, entries),
        replace(options, trigger_tokens=options.trigger_tokens or 0),
        settings,
    )
    compactor.tally.size = size
    return _describe(compactor, compactor.plan(may_summarise=False))


def _describe(compactor: Compactor, plan: Plan) -> Preview:
    old_checkpoint = compactor.entries[compactor.found.index] if compactor.found else None
    before, after = (
        compactor.tally.size,
        tokens.total(plan.entries) if plan.status == "compacted" else compactor.tally.size,
    )
    items = fates_of(compactor.entries, plan, old_checkpoint)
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


def _context_in_archive(transcript: Transcript) -> tuple[list[Entry], int]:
    """What the host holds now, as far as its log shows: the entries since the last compaction, and their size."""
    branch = transcript.branch()
    own = (record for record in transcript.stored.checkpoints() if record["by"] == "pageout")
    last: Mapping[str, Any] = next((record for record in own if branch.passes(record["at"])), {"at": 0})
    entries = list(transcript.walk(branch.after(last["floor" if "floor" in last else "at"]), media=True))
    cuts = [i for i, e in enumerate(entries) if e.kind == "sealed" or (e.kind == "context" and is_host_summary(e.text))]
    if cuts:
        return entries[cuts[-1] :], tokens.total(entries[cuts[-1] :])
    pruned = transcript.state("pruned")
    last = pruned if pruned and pruned["at"] >= last["at"] and branch.passes(pruned["at"]) else last
    return entries, last.get("tokens", [0, 0])[1] + tokens.total(e for e in entries if e.number > last["at"])
