"""One step, made legal behind a changed prefix and cut to fit."""

from collections.abc import Iterable
from typing import Protocol

from pageout.compaction.excerpts import excerpt, receipt
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step

# Less than this shows nothing but the receipt.
_LEAST_EXCERPT = 90


class FormatRules(Protocol):
    binds_reasoning: bool

    def can_shorten(self, entry: Entry) -> bool: ...

    def alone(self, entry: Entry) -> Entry: ...


def legal(step: Step, rules: FormatRules) -> Step:
    """Without blank blocks, provider compactions (which move to the front) and thinking that would be stale."""
    said = [entry for entry in step.said if entry.kind != "sealed" and not _blank(entry)]
    after = [entry for entry in step.after if entry.kind != "sealed" and not _blank(entry)]
    return _keeping(step, said, step.results, after, rules)


def _blank(entry: Entry) -> bool:
    return (
        entry.kind in ("user", "context", "assistant", "system") and not entry.text.strip() and not entry.hidden_tokens
    )


def _keeping(step: Step, said: list[Entry], results: list[Entry], after: list[Entry], rules: FormatRules) -> Step:
    """Reasoning that is bound to the next item stays or goes with it. Other thinking always goes."""
    kept = {id(entry) for entry in said}
    survivors: list[Entry] = []
    follower_stays = lost_reasoning = False
    for entry in reversed(step.said):
        if entry.kind != "thinking":
            follower_stays = id(entry) in kept
        if follower_stays and (entry.kind != "thinking" or rules.binds_reasoning):
            survivors.append(entry)
        elif entry.kind == "thinking":
            lost_reasoning = rules.binds_reasoning
    return Step([rules.alone(e) if lost_reasoning else e for e in reversed(survivors)], results, after)


def in_flight(step: Step, rules: FormatRules) -> Step:
    """The calls that wait for a result, and nothing else."""
    return _keeping(step, step.in_flight(), [], [], rules)


def fitted(step: Step, room: int, rules: FormatRules) -> Step:
    """The newest step within `room`, as far as that can be done. Calls are whole or left out, never cut."""
    while (
        tokens.total(step) > room and _least(step, rules) > room * 0.8 and (largest := _largest_optional(step, rules))
    ):
        gone = {id(entry) for entry in largest}
        said, results, after = (
            [e for e in part if id(e) not in gone] for part in (step.said, step.results, step.after)
        )
        step = _keeping(step, said, results, after, rules)
    if tokens.total(step) <= room:
        return step
    calls = {entry.call_id: entry for entry in step.said if entry.kind == "call"}
    shares = _shares(step, room, rules)

    def cut(entry: Entry) -> Entry:
        if id(entry) not in shares or tokens.cost(entry) <= shares[id(entry)]:
            return entry
        call = calls.get(entry.call_id)
        heading = f"{receipt(call, entry, 'too large, so cut')}\n" if call else ""
        return entry.shortened_to(excerpt(entry, entry.text, shares[id(entry)] - tokens.FRAMING, tokens.count, heading))

    return Step(step.said, [cut(entry) for entry in step.results], [cut(entry) for entry in step.after])


def _can_cut(entry: Entry, rules: FormatRules) -> bool:
    return entry.kind in ("result", "user", "context") and rules.can_shorten(entry)


def _least(entries: Iterable[Entry], rules: FormatRules) -> int:
    return sum(min(tokens.cost(e), _LEAST_EXCERPT) if _can_cut(e, rules) else tokens.cost(e) for e in entries)


def _largest_optional(step: Step, rules: FormatRules) -> list[Entry]:
    """The largest group that can leave together: a text, a call with its result, or a server tool's blocks."""
    must_stay = {e.call_id for e in step.in_flight()} | {e.call_id for e in step.results if e.still_running}
    groups: dict[object, list[Entry]] = {}
    lead: list[Entry] = []
    for entry in step:
        if entry.kind == "thinking":
            lead.append(entry)
        else:
            if entry.kind not in ("user", "system") and entry.call_id not in must_stay:
                groups.setdefault(entry.call_id or id(entry), []).extend([*lead, entry])
            lead = []
    return max(groups.values(), key=lambda group: _least(group, rules), default=[])


def _shares(step: Step, room: int, rules: FormatRules) -> dict[int, int]:
    """The user's text first. Then small results stay whole and the large ones share what is left."""
    cuttable = [entry for entry in step if _can_cut(entry, rules)]
    room -= tokens.total(step) - tokens.total(cuttable)
    cuttable.sort(key=lambda entry: (entry.kind != "user", tokens.cost(entry)))
    shares = {}
    for index, entry in enumerate(cuttable):
        rest = cuttable[index + 1 :]
        fair = room // (len(rest) + 1)
        whole_request = entry.kind == "user" and tokens.cost(entry) <= room - _least(rest, rules)
        shares[id(entry)] = tokens.cost(entry) if whole_request else min(tokens.cost(entry), fair)
        room -= shares[id(entry)]
    return shares
