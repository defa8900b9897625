"""`mode: prune`: old results become receipts, and nothing else changes."""

from collections.abc import Collection

from pageout.compaction.excerpts import output_receipt, receipt, receipt_opening
from pageout.compaction.outcome import Plan
from pageout.compaction.window.runs import Runs
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step, as_turns, steps_of
from pageout.heuristics.actions import own_tool
from pageout.protocols import Wire

_PAGING_TOOLS = ("transcript_search", "checkpoint_read")
_PAGED_IN_STEPS = 8


def prune(entries: list[Entry], keep_steps: int, keep: Collection[int], wire: Wire) -> Plan:
    opening, *steps = steps_of(entries)
    whole_steps = max(keep_steps, 1)  # The newest results are unread, whatever `keep_steps` says.
    replayed = Runs(steps, wire).first_replayed_step()
    if replayed is not None:
        whole_steps = max(whole_steps, len(steps) - replayed)
    output = list(opening.after)
    is_changed = False
    for index, step in enumerate(steps):
        age = len(steps) - index
        said, results, after = step.said, step.results, step.after
        if is_changed and not wire.binds_reasoning:
            said = [entry for entry in said if entry.kind != "thinking"]
        if is_changed:
            said = list(map(wire.after_edit, said))
        if age > whole_steps:
            results = _pruned_results(step, age - keep_steps, keep, wire)
            after = [_pruned_output(entry, keep) for entry in after]
        output += as_turns(Step(said, results, after))
        is_changed = is_changed or any(entry.shortened for entry in after)
        is_changed = is_changed or any(entry.shortened or not entry.format for entry in results)
    if not is_changed:
        return Plan("unchanged", entries, f"no result older than {keep_steps} steps is larger than its receipt")
    return Plan("compacted", output)


def _pruned_results(step: Step, steps_outside: int, keep: Collection[int], wire: Wire) -> list[Entry]:
    calls = {entry.call_id: entry for entry in step.said if entry.kind == "call"}
    results = []
    for result in step.results:
        call = calls.get(result.call_id)
        if call and result.number and wire.can_shorten(result):
            result = _pruned(call, result, steps_outside, keep)
        results.append(result)
    return results


def _pruned_output(entry: Entry, keep: Collection[int]) -> Entry:
    if entry.kind != "output" or not entry.number or entry.number in keep:
        return entry
    if entry.text.startswith(receipt_opening(entry.number)):
        return entry
    return min(entry, entry.shortened_to(output_receipt(entry)), key=tokens.cost)


def _pruned(call: Entry, result: Entry, steps_outside: int, keep: Collection[int]) -> Entry:
    is_receipt = result.text.startswith(receipt_opening(result.number))
    is_kept = result.number in keep or call.number in keep
    just_paged_in = own_tool(call.tool) in _PAGING_TOOLS and steps_outside <= _PAGED_IN_STEPS
    if is_receipt or is_kept or just_paged_in:
        return result
    return min(result, result.shortened_to(receipt(call, result)), key=tokens.cost)
