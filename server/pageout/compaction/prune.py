"""`mode: prune`: old results become receipts, and nothing else changes."""

from collections.abc import Collection

from pageout.compaction.excerpts import receipt, receipt_opening
from pageout.compaction.outcome import Plan
from pageout.compaction.window.step_cutting import FormatRules
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step, as_turns, steps_of
from pageout.heuristics.actions import own_tool

_PAGED_IN_STEPS = 8


def prune(entries: list[Entry], keep_steps: int, keep: Collection[int], rules: FormatRules) -> Plan:
    steps = steps_of(entries)
    changed = False
    output: list[Entry] = []
    for index, step in enumerate(steps):
        age = len(steps) - index
        # The newest results are unread, whatever `keep_steps` says.
        results = _receipts(step, age - keep_steps, keep, rules) if age > max(keep_steps, 1) else step.results
        said = [e for e in step.said if not changed or rules.binds_reasoning or e.kind != "thinking"]
        output += as_turns(Step(said, results, step.after)) if index else step.after
        changed = changed or any(entry.shortened or not entry.format for entry in results)
    if not changed:
        return Plan("unchanged", entries, f"no result older than {keep_steps} steps is larger than its receipt")
    return Plan("compacted", output)


def _receipts(step: Step, steps_outside: int, keep: Collection[int], rules: FormatRules) -> list[Entry]:
    calls = {entry.call_id: entry for entry in step.said if entry.kind == "call"}
    results = []
    for result in step.results:
        call = calls.get(result.call_id)
        if (
            call
            and result.number
            and rules.can_shorten(result)
            and not result.text.startswith(receipt_opening(result.number))
            and not (result.number in keep or call.number in keep)
            and not (
                own_tool(call.tool) in ("transcript_search", "checkpoint_read") and steps_outside <= _PAGED_IN_STEPS
            )
        ):
            result = min(result, result.shortened_to(receipt(call, result)), key=tokens.cost)
        results.append(result)
    return results
