"""From ranked chunks to hits: loaded, checked, collapsed and labelled."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from pageout.archive.branch import Branch
from pageout.archive.chunks import NUMBER_MASK, NUMBER_SHIFT, Chunk
from pageout.archive.foreign_refs import highest_foreign
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.conversation.refs import Ref
from pageout.search.excerpt import Excerpter, Match
from pageout.search.origins import origins, signed
from pageout.search.ranking import NEARBY, Ranker
from pageout.search.users_words import is_users_reply, users_part
from pageout.search.word_index import DIALOGUE, is_pageouts_own

_MOST_LOOKED_AT = 1_500
# While most candidates turn out to be repeats, each read takes this share of those seen so far.
_BATCH_GROWTH = 0.25
_REPEATS_SHOWN = 3
_PROSE = (*DIALOGUE, "note", "narrative")


@dataclass
class Hit:
    ref: str
    session: str
    origin: str
    excerpt: str
    match: Match
    changed_at: str | None = None
    """Where the file that this shows was changed afterwards."""
    other_branch: bool = False
    repeats: list[str] = field(default_factory=list)
    speaker: str = ""
    day: str = ""

    def __str__(self) -> str:
        labels = [signed(self.origin, self.speaker, self.day)]
        if self.changed_at:
            labels.append(f"file changed later, at {self.changed_at}")
        if self.other_branch:
            labels.append("abandoned branch")
        if self.repeats:
            shown = self.repeats[:_REPEATS_SHOWN]
            if len(self.repeats) > _REPEATS_SHOWN:
                shown.append("…")
            labels.append(f"also {' '.join(shown)}")
        return f"{self.ref} {'; '.join(labels)}: {self.excerpt}"


class Finder:
    """Runs one search. A `wide` one covers every branch of `sessions`; any other, the branch that `current` is on."""

    def __init__(
        self, current: Transcript, sessions: list[SessionInfo], kinds: tuple[Kind, ...], tool: str | None, wide: bool
    ) -> None:
        self.partial = False
        """Whether some matches were never looked at."""
        self.on_other_branches = False
        """Whether matches were left out for being on another branch."""
        self._current = current
        self._sessions = {info.id: info for info in sessions}
        self._kinds = kinds
        self._tool = tool
        self._wide = wide
        self._opened: dict[int, tuple[Transcript, Branch]] = {}
        self._hits: dict[str, Hit] = {}
        """By speaker and excerpt."""
        self._entries: dict[str, tuple[int, Entry]] = {}
        """Each hit's session and entry, by ref."""
        self._exact_refs: set[str] = set()
        self._nearby_refs: set[str] = set()

    def find(self, query: str, wanted: int) -> list[Hit]:
        """At least the best `wanted` hits, if there are that many, best first."""
        sessions = list(self._sessions.values())
        index = self._current.connection.chunk_index(sessions, self._kinds, self._tool)
        ranking = Ranker(index, sum(info.last for info in sessions), self._keep_in_scope).rank(query)
        self.partial = ranking.partial
        self._excerpter = Excerpter(query, ranking.weights)
        self._add_ranked(self._best_of_each_entry(ranking.chunk_ids), wanted)
        exact = [hit.match for hit in self._hits.values()].count(Match.EXACT)
        if not self._wide and exact < wanted:
            self._add_scanned(query, wanted - exact)
        return self._in_order(query)

    def _in_order(self, query: str) -> list[Hit]:
        # For a query of several words, the name that they spell is as good as the words themselves.
        best_match = Match.IDENTIFIER if " " in query else Match.EXACT
        hits = sorted(self._hits.values(), key=lambda hit: -min(hit.match, best_match))
        if not hits or hits[0].match == Match.WORDS:
            return hits
        # What stands near a match is a guess, and no use beside the very text that was asked for.
        return [hit for hit in hits if hit.ref not in self._nearby_refs]

    def _open(self, session: int) -> tuple[Transcript, Branch]:
        if session not in self._opened:
            transcript = self._current
            name = self._sessions[session].name
            if name != transcript.name:
                transcript = transcript.sibling(name)
            self._opened[session] = transcript, transcript.branch()
        return self._opened[session]

    def _keep_in_scope(self, chunk_ids: list[int]) -> list[int]:
        if self._wide:
            return chunk_ids
        _, branch = self._open(self._current.info.id)
        if branch.runs == [(1, self._current.info.last)]:
            return chunk_ids
        kept = [chunk_id for chunk_id in chunk_ids if chunk_id >> NUMBER_SHIFT & NUMBER_MASK in branch]
        if len(kept) < len(chunk_ids):
            self.on_other_branches = True
        return kept

    def _is_in_scope(self, session: int, number: int) -> bool:
        if session not in self._sessions:
            return False
        return self._wide or number in self._open(session)[1]

    def _best_of_each_entry(self, chunk_ids: list[int]) -> Iterator[Chunk]:
        seen = set()
        for chunk in map(Chunk.of, chunk_ids):
            session, number = chunk.session, chunk.number
            if (session, number) in seen or not self._is_in_scope(session, number):
                continue
            seen.add((session, number))
            if chunk.kind != NEARBY:
                yield chunk
            elif not self._tool and self._open(session)[0].kind_of(number) in DIALOGUE:
                self._nearby_refs.add(self._ref(session, number))
                yield chunk

    def _add_ranked(self, chunks: Iterator[Chunk], wanted: int) -> None:
        looked_at = 0
        while len(self._hits) < wanted and looked_at < _MOST_LOOKED_AT:
            batch = list(islice(chunks, max(wanted - len(self._hits), int(looked_at * _BATCH_GROWTH))))
            if not batch:
                break
            looked_at += len(batch)
            self._add_batch(batch)
        if looked_at >= _MOST_LOOKED_AT:
            self.partial = True

    def _add_batch(self, chunks: list[Chunk]) -> None:
        numbers = defaultdict(list)
        for chunk in chunks:
            numbers[chunk.session].append(chunk.number)
        loaded = {session: self._open(session)[0].entries(numbers[session]) for session in numbers}
        for chunk in chunks:
            entry = loaded[chunk.session].get(chunk.number)
            if entry and self._is_of_wanted_kind(chunk.session, entry):
                self._add(chunk.session, entry, chunk.position)

    def _add_scanned(self, query: str, wanted: int) -> None:
        """Add the entries that hold the exact text, which the index of words can miss."""
        session = self._current.info.id
        added = checked = 0
        for number in self._current.stored.entries_holding(query):
            if not self._is_in_scope(session, number):
                continue
            if added >= wanted:
                return
            if checked > _MOST_LOOKED_AT:
                self.partial = True
                return
            checked += 1
            ref = self._ref(session, number)
            if ref in self._exact_refs:
                continue
            entry = self._current.entries([number]).get(number)
            if entry and self._is_exact_hit(entry, query):
                self._hits = {key: hit for key, hit in self._hits.items() if hit.ref != ref}
                before = len(self._hits)
                self._add(session, entry, None)
                added += len(self._hits) - before

    def _is_exact_hit(self, entry: Entry, query: str) -> bool:
        if query not in entry.readable() or is_pageouts_own(self._current, entry):
            return False
        if self._tool and not self._current.stored.is_of_tool(entry.number, self._tool):
            return False
        return self._is_of_wanted_kind(self._current.info.id, entry)

    def _is_of_wanted_kind(self, session: int, entry: Entry) -> bool:
        if not self._kinds or entry.kind in self._kinds:
            return True
        return "user" in self._kinds and is_users_reply(self._open(session)[0], entry)

    def _excerpt(self, session: int, entry: Entry, position: int | None) -> tuple[str, Match]:
        """In a search for the user's words, what a host wrapped around them is neither matched nor shown."""
        whole = entry.readable()
        words = whole
        if "user" in self._kinds:
            words = users_part(self._open(session)[0], entry)
        if words.strip() == whole.strip():
            return self._excerpter.excerpt(whole, position, entry.kind in _PROSE)
        if self._excerpter.occurs_in(whole) and not self._excerpter.occurs_in(words):
            return "", Match.WORDS
        return self._excerpter.excerpt(words, None, is_prose=True)

    def _add(self, session: int, entry: Entry, position: int | None) -> None:
        """Add a hit, or a repeat to the hit that has the same excerpt."""
        excerpt, match = self._excerpt(session, entry, position)
        ref = self._ref(session, entry.number)
        if match == Match.EXACT:
            self._exact_refs.add(ref)
            self._nearby_refs.discard(ref)
        if not excerpt:
            return
        key = entry.speaker + excerpt
        if key in self._hits:
            if self._hits[key].ref != ref:
                self._hits[key].repeats.append(ref)
            return
        transcript, branch = self._open(session)
        hit = Hit(ref, transcript.name, "", excerpt, match, speaker=entry.speaker, day=entry.day)
        hit.other_branch = entry.number not in branch
        self._hits[key] = hit
        self._entries[ref] = session, entry

    def label(self, hits: list[Hit]) -> None:
        """Fill in where each comes from. It takes a second read, so only the hits that are shown get it."""
        by_session = defaultdict(list)
        for hit in hits:
            by_session[self._entries[hit.ref][0]].append(hit)
        for session, own_hits in by_session.items():
            transcript, branch = self._open(session)
            entries = [self._entries[hit.ref][1] for hit in own_hits]
            for hit, origin in zip(own_hits, origins(transcript, branch, entries), strict=True):
                hit.origin = origin.label
                if origin.changed:
                    hit.changed_at = self._ref(session, origin.changed)

    @cached_property
    def _highest_foreign(self) -> int:
        return highest_foreign(self._current)

    def _ref(self, session: int, number: int) -> str:
        name = self._sessions[session].name
        if name == self._current.name and number > self._highest_foreign:
            return str(Ref(number, number))
        return str(Ref(number, number, name))
