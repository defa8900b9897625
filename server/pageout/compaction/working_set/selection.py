"""The working set: the passages with the most expected use for their size, as real call and result pairs."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.renderer import fenced
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.checkpoint.work import COMMAND_CHARS, command_line
from pageout.compaction.excerpts import REREAD, has_placeholder, one_line, receipt
from pageout.compaction.past import Past
from pageout.compaction.working_set.pairs import Pair
from pageout.compaction.working_set.passages import Passage, Source
from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import file_key

_CHARS_PER_TOKEN = 3.3
_LABEL_TOKENS = 7
_RECEIPT_TOKENS = 38


@dataclass
class _Chosen:
    pair: Pair | None = None
    spans: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    size: int = 0


class WorkingSet:
    def __init__(self, allocator: Allocator, past: Past, pair_of: Callable[[Entry, Entry], Pair | None]) -> None:
        self.allocator, self.past, self.pair_of = allocator, past, pair_of
        self.chosen: dict[int, _Chosen] = {}
        self._listed = allocator.text()
        self._sources: dict[int, Source] = {}

    def choose(self, passages: list[Passage], visible: set[str], reserve: int) -> None:
        """Greedy by worth per token. A line that is already visible is worth nothing, so repeats drop out."""
        passages = [passage for passage in passages if not self._is_listed(passage)]
        queue = [(-self._density(passage, visible), index) for index, passage in enumerate(passages)]
        heapq.heapify(queue)
        misses = 0
        while queue and misses < 30 and self.allocator.room - reserve > _LABEL_TOKENS:
            _, index = heapq.heappop(queue)
            passage = passages[index]
            if not (density := self._density(passage, visible)):
                continue
            if queue and density < -queue[0][0] * 0.999:
                heapq.heappush(queue, (-density, index))
            elif self._take(passage, reserve):
                visible |= passage.telling
            else:
                misses += 1
        self._settle()

    def _is_listed(self, passage: Passage) -> bool:
        return _is_listable(passage) and passage.source.use["target"] in self._listed

    def _density(self, passage: Passage, visible: set[str]) -> float:
        size = passage.chars / _CHARS_PER_TOKEN + _LABEL_TOKENS
        if passage.part == "call":
            size += 0 if _is_listable(passage) else _RECEIPT_TOKENS
        elif passage.part == "result" and passage.source.use["call"] not in self.chosen:
            # The call's own cost is likely to be shared with a few more passages of its result.
            sharers = min(1 + passage.source.use["chars"] // 1_000, 3)
            size += (len(passage.source.call.text) / _CHARS_PER_TOKEN + _RECEIPT_TOKENS) / sharers
        return passage.rate * len(passage.telling - visible) / size

    def _take(self, passage: Passage, reserve: int) -> bool:
        source = passage.source
        if _is_listable(passage):
            return self.allocator.put(Section.COMMANDS, source.use["result"], command_line(source.use), reserve)
        chosen = self.chosen.get(source.use["call"]) or _Chosen()
        size, pair = 0, chosen.pair
        if passage.part != "written" and not pair:
            if not (pair := self.pair_of(source.call, source.result)):
                return False
            size += tokens.total(pair[:-1]) + tokens.FRAMING + tokens.count(self._receipt(source, True))
        spans = chosen.spans.get(passage.part, [])
        if passage.part != "call":
            size += (
                tokens.count(self.allocator.reveal("\n".join(source.lines[passage.part][passage.first : passage.last])))
                + 1
            )
            joins = any(passage.first - 1 <= last and first - 1 <= passage.last for first, last in spans)
            size += 2 if joins else _LABEL_TOKENS
            if passage.part == "written" and not spans:
                size += tokens.count(self._written_label(source)) + 4
        if self.allocator.room - size < reserve:
            return False
        self.allocator.room -= size
        chosen.pair, chosen.size = pair, chosen.size + size
        if passage.part != "call":
            chosen.spans[passage.part] = [*spans, (passage.first, passage.last)]
        self.chosen[source.use["call"]], self._sources[source.use["call"]] = chosen, source
        return True

    def _settle(self) -> None:
        """Write out what was chosen, and replace the estimates by exact sizes."""
        self.allocator.room += sum(chosen.size for chosen in self.chosen.values())
        results = {pair[-1].number for pair in self.pairs()}
        listed = (line for line in self.allocator.lines() if line.section is Section.COMMANDS)
        self.allocator.release([line for line in listed if line.position in results])
        for number, chosen in self.chosen.items():
            if chosen.pair:
                chosen.pair = [*chosen.pair[:-1], self._result(self._sources[number], chosen.pair[-1], chosen)]
                self.allocator.room -= tokens.total(chosen.pair)
        for number, chosen in self.chosen.items():
            if spans := chosen.spans.get("written"):
                source = self._sources[number]
                runs = (
                    "\n".join(source.lines["written"][first:last])
                    for first, last in _merged(source.lines["written"], spans)
                )
                self.allocator.put(
                    Section.WRITTEN, number, "\n".join([self._written_label(source), *map(fenced, runs)])
                )

    def _result(self, source: Source, result: Entry, chosen: _Chosen) -> Entry:
        lines = source.lines["result"]
        spans = _merged(lines, chosen.spans.get("result", []))
        parts = [f"[lines {first + 1}-{last}]\n" + "\n".join(lines[first:last]) for first, last in spans]
        text = self.allocator.reveal("\n".join([self._receipt(source, bool(spans)), *parts]))
        whole = self.allocator.reveal(source.result.text)
        if (
            len(whole) <= len(text)
            and not self._changed_since(source)
            and not result.hidden_tokens
            and not has_placeholder(whole)
        ):
            return result if result.text == whole else result.shortened_to(whole)
        return result.shortened_to(f"{text}\n[{REREAD}]" if has_placeholder(text) else text)

    def _receipt(self, source: Source, with_passages: bool) -> str:
        changed = self._changed_since(source)
        remark = f"file changed since, at po:{changed}" if changed else "excerpts" if with_passages else ""
        return receipt(source.call, source.result, remark)

    def _changed_since(self, source: Source) -> int:
        files = self.past.ledger.activity.files
        changed = max((files[key]["changed"] for key in source.use["files"] if key in files), default=0)
        return changed if changed > source.use["call"] else 0

    def _written_label(self, source: Source) -> str:
        paths = " ".join(map(file_key, source.use["files"]))
        return f"[po:{source.use['call']}] {one_line(paths, 200)}" + (
            " (edited again since)" if self._changed_since(source) else ""
        )

    def pairs(self) -> list[Pair]:
        return [chosen.pair for chosen in self.chosen.values() if chosen.pair]


def _is_listable(passage: Passage) -> bool:
    """A call that is all in one line costs far less in the checkpoint's list than as a pair."""
    use = passage.source.use
    short = "\n" not in use["target"] and len(use["target"]) <= COMMAND_CHARS
    return passage.part == "call" and short and (use["shell"] or use["effect"] == "read")


def _merged(lines: list[str], spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Neighbours become one passage, also across the blank line between them."""
    merged: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if merged and first - merged[-1][1] <= 1 and len("".join(lines[merged[-1][1] : first]).strip()) < 10:
            merged[-1] = merged[-1][0], last
        else:
            merged.append((first, last))
    return merged
