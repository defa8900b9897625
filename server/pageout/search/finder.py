"""Run one search: by words, then by exact text, and then by a similar spelling."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pageout.archive.chunks import Chunk, Source
from pageout.conversation.entry import Entry
from pageout.search.chunking import chunk_span, searched_text
from pageout.search.excerpt import Excerpter
from pageout.search.hits import Hits
from pageout.search.query import Wording, wording_of
from pageout.search.ranking import Ranking, best_first, rank
from pageout.search.scope import Scope
from pageout.search.spelling import Speller
from pageout.search.word_index import is_pageouts_own

_MOST_LOOKED_AT = 1_500
# While most candidates turn out to be repeats, each read takes this share of those seen so far.
_BATCH_GROWTH = 0.25
# A question may be answered by any of a long reply's chunks.
_HITS_PER_REPLY = 3
# Of several sessions, the newest are scanned up to this size.
_MOST_SCANNED_BYTES = 8 * 2**20


class Finder:
    def __init__(self, scope: Scope) -> None:
        self.partial = False
        """Whether some matches were never looked at."""
        self.guesses: list[str] = []
        """The words that were looked for in place of a query that matches nothing."""
        self._scope = scope
        self._candidates = scope.candidates()

    @property
    def on_other_branches(self) -> bool:
        """Whether matches were left out for being on another branch."""
        return self._candidates.on_other_branches

    def find(self, query: str, wanted: int) -> Hits:
        """At least the best `wanted` hits, if there are that many."""
        wording = wording_of(query)
        hits = self._by_words(wording, wanted)
        if not self._scope.wide or not hits:
            self._scan(hits, query, wanted)
        if not hits and not self.on_other_branches:
            self.guesses = Speller(self._candidates, self._texts_of).guesses(wording.words)
        if self.guesses:
            guessed = wording_of(" ".join(self.guesses))._replace(is_phrase=False, is_question=False)
            hits = self._by_words(guessed, wanted)
        return hits

    def _by_words(self, wording: Wording, wanted: int) -> Hits:
        ranking = rank(self._candidates, wording)
        self.partial = ranking.partial
        hits = Hits(self._scope, Excerpter(wording.text, ranking.weights))
        chunks = self._best_of_each_entry(ranking, wording.is_question)
        looked_at = 0
        while len(hits) < wanted and looked_at < _MOST_LOOKED_AT:
            batch = list(islice(chunks, max(wanted - len(hits), int(looked_at * _BATCH_GROWTH))))
            if not batch:
                break
            looked_at += len(batch)
            for chunk, entry in self._scope.load(batch):
                if self._scope.has_kind_of(chunk.session, entry):
                    hits.add(chunk.session, entry, chunk, is_guess=chunk.id in ranking.without_words)
        if looked_at >= _MOST_LOOKED_AT:
            self.partial = True
        return hits

    def _best_of_each_entry(self, ranking: Ranking, is_question: bool) -> Iterator[Chunk]:
        positions: dict[tuple[int, int], set[int]] = defaultdict(set)
        for chunk in map(Chunk.of, best_first(ranking.scores, self._scope.sessions)):
            taken = positions[chunk.session, chunk.number]
            most = 1
            if is_question and chunk.source == Source.SAID:
                most = _HITS_PER_REPLY
            if len(taken) < most and chunk.position not in taken and self._scope.covers(chunk.session, chunk.number):
                taken.add(chunk.position)
                yield chunk

    def _scan(self, hits: Hits, query: str, wanted: int) -> None:
        """Add the entries that hold the exact text, which the index of words can miss."""
        scanned_bytes = 0
        for info in self._scope.sessions:
            if hits.exact_count() >= wanted or scanned_bytes > _MOST_SCANNED_BYTES:
                return
            self._scan_session(hits, info.id, query, wanted)
            scanned_bytes += info.size

    def _scan_session(self, hits: Hits, session: int, query: str, wanted: int) -> None:
        transcript = self._scope.transcript(session)
        checked = 0
        for number in transcript.stored.entries_holding(query):
            if not self._scope.covers(session, number):
                continue
            if checked > _MOST_LOOKED_AT:
                self.partial = True
                return
            checked += 1
            if hits.has_exact(session, number):
                continue
            entry = transcript.entries([number]).get(number)
            if entry and self._is_exact_hit(session, entry, query):
                hits.remove(session, number)
                hits.add(session, entry, chunk=None)
                if hits.exact_count() >= wanted:
                    return

    def _is_exact_hit(self, session: int, entry: Entry, query: str) -> bool:
        transcript = self._scope.transcript(session)
        holds_query = query in entry.readable() or query in searched_text(entry)
        if not holds_query or is_pageouts_own(transcript, entry):
            return False
        if self._scope.tool and not transcript.stored.is_of_tool(entry.number, self._scope.tool):
            return False
        return self._scope.has_kind_of(session, entry)

    def _texts_of(self, chunk_ids: list[int]) -> list[str]:
        texts = []
        for chunk, entry in self._scope.load(list(map(Chunk.of, chunk_ids))):
            text = searched_text(entry)
            start, end = chunk_span(text, chunk.source, chunk.position)
            texts.append(text[start:end])
        return texts
