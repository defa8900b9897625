"""Cut earlier calls and results into passages, and describe each by what predicts its being needed again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import log, log1p

from pageout.compaction.ledger.heat import heats
from pageout.compaction.ledger.uses import CHANGES_A_FILE
from pageout.compaction.past import Past
from pageout.compaction.working_set.sources import SOURCE_CHARS, Part, Source
from pageout.compaction.working_set.spans import Span, spans_of, telling_lines
from pageout.compaction.working_set.topics import Topics
from pageout.compaction.working_set.weights import PASSAGE, Features, score
from pageout.conversation.text_cache import TextCache
from pageout.heuristics.actions import Action, action_of
from pageout.heuristics.names import names_in
from pageout.heuristics.outcomes import FAILURE_WORD, went_wrong

_NAMED_CHARS = 4_000
_USUAL_LINE_CHARS = 40
_SHORT_LINE_CHARS = 24
_OPENING_LINES = 20
_HEAT_SCALE = 4
_PASSAGES_CACHED = 2_000

# Many passages were offered at the last compaction too.
_names = TextCache[tuple[str, ...]](_PASSAGES_CACHED)


@dataclass(slots=True)
class Passage:
    source: Source
    part: Part
    start: int
    end: int
    telling: set[str]
    """Its lines that are long enough to be worth having."""
    names: tuple[str, ...]
    features: Features
    rate: float
    """How often each of its lines is expected to be needed."""


class Cutter:
    def __init__(self, past: Past, topics: Topics) -> None:
        self._past = past
        self._topics = topics
        self._heat = heats(past.ledger.names, past.ledger.step)
        self._written: set[str] = set()

    def passages(self, sources: list[Source]) -> list[Passage]:
        """Walks back from the newest call, so that it knows which lines and which whole reads are out of date."""
        uses = sorted(self._past.ledger.activity.uses.values(), key=lambda use: -use["call"])
        by_call = {source.use["call"]: source for source in sources}
        edits = self._edits({use["call"] for use in uses if use["effect"] in CHANGES_A_FILE}, by_call)
        written = {number: telling_lines(action.written) for number, action in edits.items()}
        self._written = set().union(*written.values())
        removed: dict[str, set[str]] = defaultdict(set)
        superseded: set[str] = set()
        found: list[Passage] = []
        for use in uses:
            only_file = use["files"][0] if len(use["files"]) == 1 else ""
            if use["call"] in by_call and only_file not in superseded:
                found += self._cut(by_call[use["call"]], edits.get(use["call"]), removed[only_file])
            if went_wrong(use["outcome"]):
                continue
            if use["whole"] and only_file:
                superseded.add(only_file)
            if use["call"] in edits:
                gone = telling_lines(edits[use["call"]].replaced) - written[use["call"]]
                for key in use["files"]:
                    removed[key] |= gone
        return found

    def _edits(self, numbers: set[int], sources: dict[int, Source]) -> dict[int, Action]:
        calls = self._past.load(numbers - sources.keys())
        for number in numbers & sources.keys():
            calls[number] = sources[number].call
        return {number: action_of(call) for number, call in calls.items()}

    def _cut(self, source: Source, edit: Action | None, removed: set[str]) -> Iterator[Passage]:
        use = source.use
        if edit and not went_wrong(use["outcome"]):
            yield from self._split(source, "written", edit.written, removed)
        elif use["shell"] and use["effect"] in ("run", "deed", "lookup"):
            source.texts["call"] = text = action_of(source.call).target
            yield self._passage(source, "call", Span(0, len(text), 0, telling_lines(text)))
        yield from self._split(source, "result", source.result.text, removed)

    def _split(self, source: Source, part: Part, text: str, removed: set[str]) -> Iterator[Passage]:
        source.texts[part] = text
        if not source.is_likely:
            yield Passage(source, part, 0, 0, set(), _names_of(text[:SOURCE_CHARS]), {}, rate=0.0)
            return
        for span in spans_of(text, removed):
            yield self._passage(source, part, span)

    def _passage(self, source: Source, part: Part, span: Span) -> Passage:
        text = source.texts[part][span.start : span.end]
        names = _names_of(text[:_NAMED_CHARS])
        line_chars = sum(map(len, span.telling)) / (len(span.telling) or 1)
        features = {"position": log1p(span.line / _OPENING_LINES)}
        warm = list(filter(None, map(self._heat.get, names)))
        if warm:
            features["hottest name"] = log1p(_HEAT_SCALE * max(warm))
            features["known names"] = len(warm) / (len(names) + 1)
        discussed = self._topics.discussed_names.intersection(names)
        if discussed:
            features["discussed"] = log1p(len(discussed))
        if line_chars > _USUAL_LINE_CHARS:
            features["line length"] = log(line_chars / _USUAL_LINE_CHARS)
        elif line_chars < _SHORT_LINE_CHARS:
            features["short lines"] = 1.0
        if part == "result":
            features["own text"] = len(span.telling & self._written) / len(span.telling)
            if source.features["failed"] and FAILURE_WORD.search(text):
                features["failure"] = 1.0
        else:
            features[f"{part} of {source.use['effect']}"] = 1.0
        if self._topics.focus and not source.features["focus"]:
            features["focus"] = float(self._topics.is_in_focus(text))
        rate = source.rate * score(PASSAGE, features)
        return Passage(source, part, span.start, span.end, span.telling, names, features, rate)


def _names_of(text: str) -> tuple[str, ...]:
    names = _names.get(text)
    if names is None:
        names = tuple(names_in(text))
        _names.put(text, names)
    return names
