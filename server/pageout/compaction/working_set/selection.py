"""Choose the passages with the most expected use for their size, and make real call and result pairs of them."""

import heapq
from dataclasses import dataclass, field

from pageout.compaction.checkpoint.calls import COMMAND_CHARS, as_of, call_event
from pageout.compaction.checkpoint.renderer import fenced
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.checkpoint.story import Story
from pageout.compaction.excerpts import REREAD, Span, has_placeholder, one_line, receipt
from pageout.compaction.past import Past
from pageout.compaction.working_set.pairs import Pair, Pairs
from pageout.compaction.working_set.passages import Passage
from pageout.compaction.working_set.sources import Part, Source
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import file_key

_CHARS_PER_TOKEN = 3.3
_LABEL_TOKENS = 7
_JOIN_TOKENS = 2
_RECEIPT_TOKENS = 38
_MISSES_BEFORE_GIVING_UP = 30
# In the units of the fitted weights.
_LIKELY_DENSITY = 0.013
_NEARLY_EQUAL = 0.999
# A call's own cost is likely to be shared by a few passages of its result.
_CHARS_PER_SHARER, _MOST_SHARERS = 1_000, 3
_BRIDGED_CHARS = 12
_PATHS_CHARS = 200


@dataclass
class _Chosen:
    source: Source
    pair: Pair | None = None
    spans: dict[Part, list[Span]] = field(default_factory=dict)
    size: int = 0


class WorkingSet:
    def __init__(self, story: Story, past: Past, pairs: Pairs) -> None:
        self._story = story
        self._allocator = story.allocator
        self._past = past
        self._pairs = pairs
        self._chosen: dict[int, _Chosen] = {}

    def choose(self, passages: list[Passage], visible: set[str], reserve: int, spare_room: int) -> list[Pair]:
        """Greedy by worth per token. A line that is already visible is worth nothing, so repeats drop out.

        Only passages that are likely to be needed may use the last `spare_room`.
        """
        passages = [passage for passage in passages if passage.telling and not self._is_in_the_story(passage)]
        queue = [(-self._density(passage, visible), index) for index, passage in enumerate(passages)]
        heapq.heapify(queue)
        misses = 0
        while queue and misses < _MISSES_BEFORE_GIVING_UP and self._allocator.room - reserve > _LABEL_TOKENS:
            _, index = heapq.heappop(queue)
            passage = passages[index]
            density = self._density(passage, visible)
            if not density:
                continue
            if queue and density < -queue[0][0] * _NEARLY_EQUAL:
                heapq.heappush(queue, (-density, index))
                continue
            if density < _LIKELY_DENSITY:
                reserve = max(reserve, spare_room)
            if self._take(passage, reserve):
                visible |= passage.telling
            else:
                misses += 1
        return self._write_out()

    def _is_in_the_story(self, passage: Passage) -> bool:
        return _is_one_line_command(passage) and self._story.is_visible(passage.source.use["result"])

    def _density(self, passage: Passage, visible: set[str]) -> float:
        source = passage.source
        size = (passage.end - passage.start) / _CHARS_PER_TOKEN + _LABEL_TOKENS
        if _is_one_line_command(passage):
            size += len(as_of(source.use, self._past.ledger.step)["quote"]) / _CHARS_PER_TOKEN
        elif passage.part == "call":
            size += _RECEIPT_TOKENS
        elif passage.part == "result" and source.use["call"] not in self._chosen:
            sharers = min(1 + source.use["chars"] // _CHARS_PER_SHARER, _MOST_SHARERS)
            size += (len(source.call.text) / _CHARS_PER_TOKEN + _RECEIPT_TOKENS) / sharers
        return passage.rate * len(passage.telling - visible) / size

    def _take(self, passage: Passage, reserve: int) -> bool:
        source = passage.source
        if _is_one_line_command(passage):
            return self._story.tell_whole(call_event(as_of(source.use, self._past.ledger.step)), reserve)
        chosen = self._chosen.get(source.use["call"]) or _Chosen(source)
        pair = chosen.pair
        size = 0
        if passage.part != "written" and not pair:
            pair = self._pairs.for_excerpt(source.call, source.result)
            if not pair:
                return False
            size += tokens.total(pair[:-1]) + tokens.FRAMING + tokens.count(self._receipt(source, "excerpts"))
        spans = chosen.spans.get(passage.part, [])
        if passage.part != "call":
            size += self._size_of(passage, spans)
        if size > self._allocator.room - reserve:
            return False
        self._allocator.room -= size
        chosen.pair = pair
        chosen.size += size
        chosen.spans[passage.part] = [*spans, (passage.start, passage.end)]
        self._chosen[source.use["call"]] = chosen
        return True

    def _size_of(self, passage: Passage, others: list[Span]) -> int:
        text = passage.source.texts[passage.part]
        size = tokens.count(self._allocator.reveal(text[passage.start : passage.end])) + 1
        if passage.part == "written" and not others:
            size += tokens.count(self._written_label(passage.source)) + tokens.FRAMING
        for start, end in others:
            if passage.start - _BRIDGED_CHARS <= end and start - _BRIDGED_CHARS <= passage.end:
                return size + _JOIN_TOKENS
        return size + _LABEL_TOKENS

    def _write_out(self) -> list[Pair]:
        """Replace the estimates by exact sizes."""
        self._allocator.room += sum(chosen.size for chosen in self._chosen.values())
        pairs = []
        for chosen in self._chosen.values():
            if chosen.pair:
                pairs.append([*chosen.pair[:-1], self._result(chosen, chosen.pair[-1])])
                self._allocator.room -= tokens.total(pairs[-1])
        for number, chosen in self._chosen.items():
            if "written" in chosen.spans:
                text = chosen.source.texts["written"]
                runs = [fenced(text[start:end]) for start, end in _merged(chosen.spans["written"])]
                self._allocator.put(Section.WRITTEN, number, "\n".join([self._written_label(chosen.source), *runs]))
        return pairs

    def _result(self, chosen: _Chosen, result: Entry) -> Entry:
        source = chosen.source
        parts = [_labelled(source.result.text, *span) for span in _merged(chosen.spans.get("result", []))]
        text = self._allocator.reveal("\n".join([self._receipt(source, "excerpts" * bool(parts)), *parts]))
        whole = self._allocator.reveal(source.result.text)
        needs_a_receipt = self._staleness(source) or result.hidden_tokens or has_placeholder(whole)
        if len(whole) <= len(text) and not needs_a_receipt:
            text = whole
        elif has_placeholder(text):
            text += f"\n[{REREAD}]"
        if text == result.text:
            return result
        return result.shortened_to(text)

    def _receipt(self, source: Source, remark: str) -> str:
        return receipt(source.call, source.result, self._staleness(source) or remark)

    def _staleness(self, source: Source) -> str:
        """How a file that this call shows has changed since, or may have."""
        files = list(filter(None, map(self._past.ledger.activity.files.get, source.use["files"])))
        changed = max((file["changed"] for file in files), default=0)
        at_risk = max((file["at_risk"] for file in files), default=0)
        if changed > source.use["call"]:
            return f"file changed since, at po:{changed}"
        if at_risk > source.use["call"]:
            return f"file may have changed since, at po:{at_risk}"
        return ""

    def _written_label(self, source: Source) -> str:
        paths = one_line(" ".join(map(file_key, source.use["files"])), _PATHS_CHARS)
        label = f"[po:{source.use['call']}] {paths}"
        if self._staleness(source):
            label += f" ({self._staleness(source)})"
        return label


def _is_one_line_command(passage: Passage) -> bool:
    """That costs far less as a line of the story than as a pair."""
    target = passage.source.use["target"]
    return passage.part == "call" and "\n" not in target and len(target) <= COMMAND_CHARS


def _merged(spans: list[Span]) -> list[Span]:
    """Neighbours become one passage, also across the blank line between them."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= _BRIDGED_CHARS:
            merged[-1] = merged[-1][0], end
        else:
            merged.append((start, end))
    return merged


def _labelled(text: str, start: int, end: int) -> str:
    """A passage under its place in the result: its lines, or its offsets if it is part of a line."""
    starts_a_line = text[start - 1 : start] in ("", "\n")
    ends_a_line = text[end : end + 1] in ("", "\n")
    if not starts_a_line or not ends_a_line:
        return f"[characters {start}-{end}]\n{text[start:end]}"
    first = text.count("\n", 0, start) + 1
    last = first + text.count("\n", start, end)
    return f"[lines {first}-{last}]\n{text[start:end]}"
