"""What was done, for the story: deeds with their outcomes, checks, and small results that the request names."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from math import pow, sqrt

from pageout.compaction.checkpoint.events import Event
from pageout.compaction.excerpts import one_line
from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.importance import Turn
from pageout.compaction.ledger.uses import CHANGES_A_FILE, Use
from pageout.compaction.past import Past
from pageout.heuristics.commands import without_preamble
from pageout.heuristics.outcomes import REJECTED, RUNNING, is_failure, went_wrong

COMMAND_CHARS = 300
_TOOL_CHARS = 60
_PRIORITIES = {"deed": 0.9, "run": 0.45, "lookup": 0.35, "delegate": 0.5}
_SHELL_LOOKUP_PRIORITY = 0.1
_EDITS_PRIORITY = 0.55
_RECENCY_BONUS, _RECENT_STEPS = 2.0, 12
# Of many alike, the newest stand for the rest. Each deed is a fact of its own, so those fade slowly.
_FADING_OF_ALIKE = {"deed": 0.1, "run": 0.7, "lookup": 0.4, "delegate": 0.1}
_USUAL_LINE_CHARS = 120
_MOST_FILES_IN_A_LINE = 6
_SMALL_RESULT_CHARS = 1_500
_NAMED_RESULT_PRIORITY = 3.0
_MOST_NAMED_BY_TOOL = 2
_WORD = re.compile(r"[^\W_][\w.@/-]*[^\W_]")
_IS_AN_ID = re.compile(r"(?=.{3}).*[\d@/._]")
_NAME_WORD = re.compile(r"[a-z]{4,}")


def describe(use: Use) -> str:
    """A call, how it ended, and a word of its output."""
    line = one_line(use["target"], COMMAND_CHARS)
    if not use["shell"]:
        line = f"{one_line(use['tool'], _TOOL_CHARS)} {line}".strip()
    ending = [use["outcome"]]
    if use["quote"]:
        ending.append(f"tool output: {use['quote']}")
    if any(ending):
        line += " → " + "; ".join(filter(None, ending))
    return line


def as_of(use: Use, step: int) -> Use:
    """An old check is told for its command. What it printed then says little about now."""
    is_old_check = use["shell"] and use["effect"] != "deed" and step - use["step"] > _RECENT_STEPS
    if is_old_check and not is_failure(use["outcome"]):
        return use | {"quote": ""}
    return use


def call_event(use: Use, priority: float = 0.0) -> Event:
    label = "Ran" if use["shell"] else "Called"
    if use["repeats"]:
        label += f" ({use['repeats'] + 1} times, this the last)"
    return Event.whole(use["result"] or use["call"], label, describe(use), priority)


def call_events(ledger: Ledger, listed_elsewhere: Collection[int]) -> list[tuple[Use, Event]]:
    unanswered = [call["use"] for call in ledger.activity.waiting.values() if call["use"]["effect"] == "deed"]
    alike: Counter[tuple[str, ...]] = Counter()
    events = []
    for use in sorted([*ledger.activity.uses.values(), *unanswered], key=lambda use: -use["call"]):
        is_told_otherwise = use["outcome"] in (REJECTED, RUNNING) or use["result"] in listed_elsewhere
        has_its_report = use["effect"] == "delegate" and not went_wrong(use["outcome"])
        if use["effect"] in _PRIORITIES and not is_told_otherwise and not has_its_report:
            alike[_kind_of(use)] += 1
            use = as_of(use, ledger.step)
            events.append((use, call_event(use, _priority(use, ledger.step, alike[_kind_of(use)]))))
    return events


def _kind_of(use: Use) -> tuple[str, ...]:
    words = without_preamble(use["target"]).split()
    if use["shell"] and use["effect"] == "deed":
        return use["effect"], *words[:2]
    if use["shell"]:
        return use["effect"], *words[:1]
    return use["effect"], use["tool"]


def _priority(use: Use, step: int, rank_among_alike: int) -> float:
    priority = _PRIORITIES[use["effect"]]
    if use["effect"] == "lookup" and (use["shell"] or not use["target"]):
        priority = _SHELL_LOOKUP_PRIORITY
    elif use["effect"] == "run":
        # A command that was run again and again is the way to build or test.
        priority *= sqrt(1 + use["repeats"])
    if use["shell"] and is_failure(use["outcome"]):
        priority /= 2
    length = max(len(use["target"]) + len(use["quote"]), _USUAL_LINE_CHARS) / _USUAL_LINE_CHARS
    fading = pow(rank_among_alike, _FADING_OF_ALIKE[use["effect"]])
    return priority * _recency(step - use["step"]) / fading / sqrt(length)


def _recency(age: int) -> float:
    return 1 + _RECENCY_BONUS / (1 + age / _RECENT_STEPS)


def edit_events(ledger: Ledger) -> Iterator[Event]:
    """For each of the user's turns, the files that were changed before the next."""
    by_turn: dict[int, list[Use]] = {}
    for use in ledger.activity.uses.values():
        if use["effect"] in CHANGES_A_FILE and not went_wrong(use["outcome"]):
            by_turn.setdefault(use["turn"], []).append(use)
    for uses in by_turn.values():
        first, last = min(use["call"] for use in uses), max(uses, key=lambda use: use["call"])
        names = list(dict.fromkeys(_with_its_folder(path) for use in uses for path in use["files"]))
        text = one_line(", ".join(names[-_MOST_FILES_IN_A_LINE:]), COMMAND_CHARS)
        if len(names) > _MOST_FILES_IN_A_LINE:
            text += f" and {len(names) - _MOST_FILES_IN_A_LINE} more"
        event = Event.whole(last["call"], "Changed", text, _EDITS_PRIORITY * _recency(ledger.step - last["step"]))
        if first != last["call"]:
            event.ref = f"{first}-{last['call']}"
        yield event


def _with_its_folder(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def named_results(past: Past, requests: list[Turn]) -> Iterator[Event]:
    """Small results of calls about something that the request names, such as a ticket."""
    words = set(_WORD.findall(" ".join(turn["text"] for turn in requests).lower()))
    ids = set(filter(_IS_AN_ID.match, words))
    small = [use for use in past.ledger.activity.uses.values() if _is_small_lookup(use)]
    calls_of = Counter(use["tool"] for use in small)
    named = []
    for use in small:
        names_the_tool = calls_of[use["tool"]] <= _MOST_NAMED_BY_TOOL and words & _nouns_of(use)
        if names_the_tool or ids & _words_of(use):
            named.append(use)
    entries = past.load(use["result"] for use in named)
    for use in named:
        if use["result"] in entries:
            label = f"Tool output of {describe(use | {'quote': ''})}"
            yield Event.whole(use["result"], label, entries[use["result"]].text.strip(), _NAMED_RESULT_PRIORITY)


def _is_small_lookup(use: Use) -> bool:
    """Files are left to the working set, which knows when they have changed."""
    return (
        use["effect"] == "lookup" and 0 < use["result_chars"] <= _SMALL_RESULT_CHARS and not went_wrong(use["outcome"])
    )


def _words_of(use: Use) -> set[str]:
    return set(_WORD.findall(use["target"].lower()))


def _nouns_of(use: Use) -> set[str]:
    if use["shell"]:
        return set()
    return set(_NAME_WORD.findall(use["tool"].lower())[-1:])
