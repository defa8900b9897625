"""From ranked chunks to hits: loaded, checked, collapsed and labelled."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from pageout.archive.branch import Branch
from pageout.archive.chunks import NUMBER_MASK, NUMBER_SHIFT, Chunk
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.conversation.refs import Ref
from pageout.search.excerpt import Excerpter, Match
from pageout.search.origins import origins
from pageout.search.ranking import NEARBY, Ranker
from pageout.search.word_index import DIALOGUE, is_pageouts_own

_MOST_LOOKED_AT = 1_500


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

    def __str__(self) -> str:
        notes = [f"file changed later, at {self.changed_at}"] if self.changed_at else []
        notes += ["abandoned branch"] if self.other_branch else []
        notes += [f"also {' '.join(self.repeats[:3])}{' …' if len(self.repeats) > 3 else ''}"] if self.repeats else []
        return f"{self.ref} {'; '.join([self.origin, *notes])}: {self.excerpt}"


class Finder:
    def __init__(
        self, current: Transcript, sessions: list[SessionInfo], kinds: tuple[Kind, ...], tool: str | None, wide: bool
    ) -> None:
        self.current, self.kinds, self.tool, self.wide = current, kinds, tool, wide
        self.rows = {row.id: row for row in sessions}
        self._open: dict[int, tuple[Transcript, Branch]] = {}
        self._hits: dict[str, Hit] = {}
        self._entries: dict[str, tuple[int, Entry]] = {}
        self._exact: set[tuple[int, int]] = set()
        self._nearby: set[str] = set()
        self.partial = self.on_other_branches = False

    def find(self, query: str, wanted: int) -> list[Hit]:
        ranking = Ranker(self.current.connection, list(self.rows.values()), self.kinds, self.tool).rank(
            query, self._on_branch
        )
        self.partial = ranking.partial
        self.excerpter = Excerpter(query, ranking.weights)
        places = self._one_to_an_entry(ranking.rowids)
        looked_at = 0
        while len(self._hits) < wanted and looked_at < _MOST_LOOKED_AT:
            if not (batch := list(islice(places, max(wanted - len(self._hits), looked_at // 4)))):
                break
            looked_at += len(batch)
            self._add_ranked(batch)
        self.partial |= looked_at >= _MOST_LOOKED_AT
        exact = sum(hit.match == Match.EXACT for hit in self._hits.values())
        if not self.wide and exact < wanted:
            self._add_scanned(query, wanted - exact)
        # For a query of several words, the name that they spell is as good as the words themselves.
        ceiling = Match.IDENTIFIER if " " in query else Match.EXACT
        hits = sorted(self._hits.values(), key=lambda hit: -min(hit.match, ceiling))
        # What stands near a match is a guess, and no use beside the very text that was asked for.
        return [hit for hit in hits if hit.ref not in self._nearby] if hits and hits[0].match else hits

    def _session(self, session: int) -> tuple[Transcript, Branch]:
        if session not in self._open:
            name = self.rows[session].name
            transcript = self.current if name == self.current.name else self.current.sibling(name)
            self._open[session] = transcript, transcript.branch()
        return self._open[session]

    def _on_branch(self, rowids: list[int]) -> list[int]:
        if self.wide or (branch := self._session(self.current.info.id)[1]).runs == [(1, self.current.info.last)]:
            return rowids
        kept = [rowid for rowid in rowids if rowid >> NUMBER_SHIFT & NUMBER_MASK in branch]
        self.on_other_branches |= len(kept) < len(rowids)
        return kept

    def _in_scope(self, session: int, number: int) -> bool:
        return session in self.rows and (self.wide or number in self._session(session)[1])

    def _one_to_an_entry(self, rowids: list[int]) -> Iterator[Chunk]:
        seen = set()
        for place in map(Chunk.of, rowids):
            if place[:2] not in seen and self._in_scope(place.session, place.number):
                seen.add(place[:2])
                if place.kind != NEARBY:
                    yield place
                elif not self.tool and self._session(place.session)[0].kind_of(place.number) in DIALOGUE:
                    self._nearby.add(self._ref(place.session, place.number))
                    yield place

    def _add_ranked(self, places: list[Chunk]) -> None:
        sessions = {place.session for place in places}
        loaded = {s: self._session(s)[0].entries(p.number for p in places if p.session == s) for s in sessions}
        for place in places:
            if (entry := loaded[place.session].get(place.number)) and self._passes(entry):
                self._add(place.session, entry, place.position)

    def _add_scanned(self, query: str, wanted: int) -> None:
        transcript, session = self.current, self.current.info.id
        added = 0
        for checked, number in enumerate(
            n for n in transcript.stored.entries_holding(query) if self._in_scope(session, n)
        ):
            if added >= wanted or checked > _MOST_LOOKED_AT:
                self.partial |= added < wanted
                break
            entry = None if (session, number) in self._exact else transcript.entries([number]).get(number)
            if not entry or query not in entry.readable() or is_pageouts_own(transcript, entry):
                continue
            by_tool = not self.tool or transcript.stored.is_of_tool(number, self.tool)
            if by_tool and self._passes(entry):
                ref = self._ref(session, number)
                self._hits = {key: hit for key, hit in self._hits.items() if hit.ref != ref}
                known = len(self._hits)
                self._add(session, entry, None)
                added += len(self._hits) - known

    def _passes(self, entry: Entry) -> bool:
        return not self.kinds or entry.kind in self.kinds

    def _add(self, session: int, entry: Entry, chunk: int | None) -> None:
        is_prose = entry.kind in ("user", "assistant", "note", "narrative")
        excerpt, match = self.excerpter.excerpt(entry.readable(), chunk, is_prose)
        ref = self._ref(session, entry.number)
        if match == Match.EXACT:
            self._exact.add((session, entry.number))
            self._nearby.discard(ref)
        if (hit := self._hits.get(excerpt)) or not excerpt:
            if hit and ref != hit.ref:
                hit.repeats.append(ref)
            return
        transcript, branch = self._session(session)
        self._hits[excerpt] = Hit(ref, transcript.name, "", excerpt, match, other_branch=entry.number not in branch)
        self._entries[ref] = session, entry

    def label(self, hits: list[Hit]) -> None:
        """Fill in where each comes from. It takes a second read, so only the hits that are shown get it."""
        for session in {self._entries[hit.ref][0] for hit in hits}:
            own = [(hit, self._entries[hit.ref][1]) for hit in hits if self._entries[hit.ref][0] == session]
            for (hit, _), origin in zip(
                own, origins(*self._session(session), [entry for _, entry in own]), strict=True
            ):
                hit.origin, hit.changed_at = (
                    origin.label,
                    self._ref(session, origin.changed) if origin.changed else None,
                )

    def _ref(self, session: int, number: int) -> str:
        name = self.rows[session].name
        return str(Ref(number, number, None if name == self.current.name else name))
