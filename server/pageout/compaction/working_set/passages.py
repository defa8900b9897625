"""Cut earlier calls and results into passages, and describe each by what predicts its being needed again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log, log1p
from typing import Literal

from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.activity import Use
from pageout.compaction.ledger.heat import heat_after, heats
from pageout.compaction.past import Past
from pageout.compaction.working_set.weights import PASSAGE, Features, score
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import action_of
from pageout.heuristics.names import names_in
from pageout.heuristics.outcomes import FAILURE_WORD, went_wrong

Part = Literal["call", "result", "written"]

# What tools put before a line of a file: its number, or a diff's sign.
_MARGIN = re.compile(r"^(?:[ \t]*+\d++(?:→|\t|[:|-]))?[+-]?", re.MULTILINE)
_TELLING_CHARS = 16
_PASSAGE_LINES, _PASSAGE_CHARS = 12, 700
_LONGEST_LINE = 1_500
_SOURCE_CHARS = 60_000
_POOL_CHARS_PER_TOKEN = 22
_MOST_POOL_CHARS = 600_000


@dataclass(slots=True)
class Source:
    use: Use
    call: Entry
    result: Entry
    features: Features
    rate: float
    lines: dict[Part, list[str]] = field(default_factory=dict)


@dataclass(slots=True)
class Passage:
    source: Source
    part: Part
    first: int
    last: int
    chars: int
    telling: set[str]
    """Its lines that are long enough to be worth having."""
    names: set[str]
    features: Features
    rate: float = 0.0
    """How often each of its lines is expected to be needed."""


def bare_lines(text: str) -> list[str]:
    """The same line of a file reads the same here, whichever tool showed it."""
    return [line.strip() for line in _MARGIN.sub("", text).split("\n")]


def telling_lines(text: str) -> set[str]:
    return {line for line in bare_lines(text) if len(line) >= _TELLING_CHARS}


def _is_about(text: str, focus: set[str]) -> float:
    return float(bool(focus) and any(map(text.lower().__contains__, focus)))


def _describe(use: Use, ledger: Ledger, focus: set[str]) -> Features:
    features = {
        use["effect"]: 1.0,
        "age": log1p(ledger.step - use["step"]),
        "turns since": log1p(ledger.dialogue.turn_count - use["turn"]),
        "size": log1p(use["chars"] / 1_000),
        "repeats": log1p(use["repeats"]),
        "failed": float(went_wrong(use["outcome"])),
        "focus": _is_about(use["target"], focus),
        "paged in": heat_after(1.0, (ledger.step - use["paged_in"]) // 3) if use["paged_in"] else 0.0,
    }
    if files := [ledger.activity.files[key] for key in use["files"] if key in ledger.activity.files]:
        file = max(files, key=lambda file: file["step"])
        idle = ledger.step - file["step"]
        features |= {
            "file idle": log1p(idle),
            "file heat": log1p(heat_after(file["heat"], idle)),
            "file edits": log1p(file["edits"]),
        }
    return features


def sources_of(past: Past, skipped: set[int], room: int, focus: set[str]) -> list[Source]:
    """The likeliest uses in the whole session, newest first, up to a size that follows the budget."""
    ledger = past.ledger
    described = [
        (use, _describe(use, ledger, focus)) for use in ledger.activity.uses.values() if use["result"] not in skipped
    ]
    described.sort(key=lambda item: -score(PASSAGE, item[1]))
    chosen, spare = [], min(room * _POOL_CHARS_PER_TOKEN, _MOST_POOL_CHARS)
    for use, features in described:
        if spare > 0:
            chosen.append((use, features))
            spare -= min(use["chars"], _SOURCE_CHARS)
    entries = past.load(number for use, _ in chosen for number in (use["call"], use["result"]))
    return [
        Source(use, entries[use["call"]], entries[use["result"]], features, score(PASSAGE, features))
        for use, features in sorted(chosen, key=lambda item: -item[0]["call"])
        if use["call"] in entries and use["result"] in entries
    ]


@dataclass
class _FileHistory:
    """What later steps did to a file, as the sources are walked from the newest."""

    removed: set[str] = field(default_factory=set)
    superseded: bool = False


class Cutter:
    def __init__(self, past: Past, focus: set[str]) -> None:
        self.past, ledger = past, past.ledger
        self.written: set[str] = set()
        self.heat = heats(ledger.names, ledger.step)
        prose = [text for _, text in ledger.dialogue.remarks[-3:]] + [
            turn["text"] for turn in ledger.dialogue.turns[-1:]
        ]
        self.discussed = names_in("\n".join([*prose, past.note.next_action, past.note.state]))
        self.focus = focus

    def passages(self, sources: list[Source]) -> list[Passage]:
        uses = sorted(self.past.ledger.activity.uses.values(), key=lambda use: -use["call"])
        calls = self.past.load(use["call"] for use in uses if use["effect"] in ("edit", "write"))
        edits = {number: action_of(call) for number, call in calls.items()}
        self.written = {line for action in edits.values() for line in telling_lines(action.written)}
        by_call = {source.use["call"]: source for source in sources}
        histories: dict[str, _FileHistory] = {}
        found: list[Passage] = []
        for use in uses:
            history = (
                histories.setdefault(use["files"][0], _FileHistory()) if len(use["files"]) == 1 else _FileHistory()
            )
            if use["call"] in by_call and not history.superseded:
                found += self._cut(by_call[use["call"]], history.removed)
            if not went_wrong(use["outcome"]):
                history.superseded |= use["whole"]
                if action := edits.get(use["call"]):
                    for key in use["files"]:
                        gone = telling_lines(action.replaced) - telling_lines(action.written)
                        histories.setdefault(key, _FileHistory()).removed |= gone
        return found

    def _cut(self, source: Source, removed: set[str]) -> Iterator[Passage]:
        changes = source.use["effect"] in ("edit", "write")
        failed = went_wrong(source.use["outcome"])
        if changes and not failed:
            yield from self._split(source, "written", action_of(source.call).written, removed)
        elif source.use["effect"] != "memory":
            text = (
                source.use["target"] if source.use["shell"] and "\n" not in source.use["target"] else source.call.text
            )
            yield self._passage(source, "call", 0, 0, text, telling_lines(text))
        yield from self._split(source, "result", source.result.text, removed)

    def _split(self, source: Source, part: Part, text: str, removed: set[str]) -> Iterator[Passage]:
        """Runs of lines that end at a blank line where possible, and never hold a line that was since replaced."""
        source.lines[part] = lines = text.split("\n")
        # Of a huge output, the start and the end.
        edge = len(lines) * _SOURCE_CHARS // (2 * len(text)) + 1 if len(text) > _SOURCE_CHARS else len(lines)
        for start, stop in ((0, min(edge, len(lines))), (max(edge, len(lines) - edge), len(lines))):
            bare = bare_lines("\n".join(lines[start:stop]))
            first, chars = start, 0
            for index, line in enumerate([*bare[: stop - start], None], start):
                skip = (
                    line is None
                    or line in removed
                    or len(line) > _LONGEST_LINE
                    or (not line and not 0 < index - first < _PASSAGE_LINES // 2)
                )
                if skip or index - first >= _PASSAGE_LINES or chars > _PASSAGE_CHARS:
                    telling = {line for line in bare[first - start : index - start] if len(line) >= _TELLING_CHARS}
                    if telling:
                        yield self._passage(source, part, first, index, "\n".join(lines[first:index]), telling)
                    first, chars = index + skip, 0
                chars += len(line or "")

    def _passage(self, source: Source, part: Part, first: int, last: int, text: str, telling: set[str]) -> Passage:
        names = names_in(text[:4_000])
        warm = [self.heat[name] for name in names if name in self.heat]
        effect = source.use["effect"]
        features = {
            f"{part} of {effect}": float(part != "result"),
            "position": log1p(first / 20),
            "opening": float(part != "call" and first == 0),
            "own text": len(telling & self.written) / len(telling) if telling and part == "result" else 0.0,
            "hottest name": log1p(4 * max(warm, default=0.0)),
            "known names": len(warm) / (len(names) + 1),
            "discussed": log1p(len(names & self.discussed)),
            "line length": log(len(text) / (len(telling) + 1) / 50 + 0.1),
            "failure": float(part == "result" and source.features["failed"] and bool(FAILURE_WORD.search(text))),
            "focus": 0.0 if source.features["focus"] else _is_about(text, self.focus),
        }
        passage = Passage(source, part, first, last, len(text), telling, names, features)
        passage.rate = source.rate * score(PASSAGE, features)
        return passage
