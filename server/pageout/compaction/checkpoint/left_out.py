"""Count what a compaction does not show, with refs by which it can be had."""

from collections.abc import Callable, Iterable, Iterator

from pageout.compaction.excerpts import one_line
from pageout.compaction.past import Past

_REFS_LISTED = 3
_MOST_TOOLS = 4
_TOOL_CHARS = 60
_LOOKING = ("read", "search", "lookup", "run")


def counted(what: str, numbers: Iterable[float], uncounted: int = 0) -> Iterator[str]:
    """A line for the entries with these numbers, and for `uncounted` earlier ones whose numbers are not known."""
    every = list(numbers)
    known = sorted({int(number) for number in every if number > 0})
    count = len(every) + uncounted
    if not count:
        return
    if not known:
        yield f"- {what}: {count}"
    elif count <= _REFS_LISTED and not uncounted:
        yield f"- {what}: {', '.join(f'po:{number}' for number in known)}"
    else:
        yield f"- {what}: {count}, within po:{1 if uncounted else known[0]}-{known[-1]}"


def dialogue_left_out(past: Past, is_visible: Callable[[int], bool]) -> Iterator[str]:
    dialogue = past.ledger.dialogue

    def hidden(numbers: Iterable[int]) -> list[int]:
        return [number for number in numbers if not is_visible(number)]

    turns = hidden(turn["number"] for turn in dialogue.turns)
    what = "The user's turns (they may change earlier ones; search with role=user)"
    yield from counted(what, turns, dialogue.turn_count - len(dialogue.turns))
    yield from counted("The user's images and documents", hidden(number for number, _ in dialogue.attachments))
    yield from _deeds_left_out(past, is_visible)
    for label, kinds in (("Subagents' reports", ("report",)), ("Plans", ("plan",))):
        yield from counted(label, hidden(text["number"] for text in dialogue.texts if text["kind"] in kinds))
    messages = hidden(text["number"] for text in dialogue.texts if text["kind"] in ("remark", "reply"))
    yield from counted("The model's messages", messages, dialogue.text_count - len(dialogue.texts))
    with_milestones = (note.number for note in past.notes if note.block.get("completed"))
    yield from counted("The model's notes of milestones", hidden(with_milestones))


def _deeds_left_out(past: Past, is_visible: Callable[[int], bool]) -> Iterator[str]:
    activity = past.ledger.activity
    missing = {tool: count for tool, (count, _, _) in activity.deed_counts.items()}
    for use in activity.uses.values():
        if use["effect"] == "deed" and use["tool"] in missing and is_visible(use["result"]):
            missing[use["tool"]] -= use["repeats"] + 1
    tools = sorted((tool for tool in missing if missing[tool] > 0), key=lambda tool: -missing[tool])
    for tool in tools[:_MOST_TOOLS]:
        total, first, last = activity.deed_counts[tool]
        name = one_line(tool, _TOOL_CHARS)
        yield f"- {name} calls that may have changed something: {missing[tool]} of {total}, within po:{first}-{last}"
    others = tools[_MOST_TOOLS:]
    if others:
        first = min(activity.deed_counts[tool][1] for tool in others)
        last = max(activity.deed_counts[tool][2] for tool in others)
        yield f"- Such calls of other tools: {sum(map(missing.__getitem__, others))}, within po:{first}-{last}"


def looks_left_out(past: Past, is_visible: Callable[[int], bool]) -> Iterator[str]:
    activity = past.ledger.activity
    results = [use["result"] for use in activity.uses.values() if use["effect"] in _LOOKING]
    hidden = [number for number in results if not is_visible(number)]
    yield from counted("Reads, searches and other commands", hidden, activity.uses_forgotten)
