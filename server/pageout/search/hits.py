"""From entries to hits: excerpted, collapsed and labelled."""

from collections import defaultdict
from dataclasses import dataclass, field

from pageout.archive.chunks import KINDS, Chunk
from pageout.conversation.entry import Entry
from pageout.search.chunking import searched_text
from pageout.search.excerpt import Excerpter, Match
from pageout.search.origins import origins, signed
from pageout.search.scope import Scope
from pageout.search.sources import DIALOGUE, is_copy
from pageout.search.users_words import users_part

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


@dataclass
class _Found:
    hit: Hit
    session: int
    entry: Entry
    is_guess: bool
    """Whether it holds none of the query's words."""


class Hits:
    """The hits of one query, as they are found."""

    def __init__(self, scope: Scope, excerpter: Excerpter) -> None:
        self._scope = scope
        self._excerpter = excerpter
        self._found: dict[str, _Found] = {}
        """By speaker and excerpt."""
        self._exact: set[tuple[int, int]] = set()

    def __len__(self) -> int:
        return len(self._found)

    def exact_count(self) -> int:
        return sum(found.hit.match == Match.EXACT for found in self._found.values())

    def has_exact(self, session: int, number: int) -> bool:
        return (session, number) in self._exact

    def remove(self, session: int, number: int) -> None:
        ref = self._scope.ref(session, number)
        self._found = {key: found for key, found in self._found.items() if found.hit.ref != ref}

    def add(self, session: int, entry: Entry, chunk: Chunk | None, is_guess: bool = False) -> None:
        """Add a hit, or a repeat to the hit that has the same excerpt."""
        if self.has_exact(session, entry.number):
            return
        excerpt, match = self._excerpt(session, entry, chunk)
        if match == Match.EXACT:
            self._exact.add((session, entry.number))
        if not excerpt:
            return
        ref = self._scope.ref(session, entry.number)
        key = entry.speaker + excerpt
        if key in self._found:
            first = self._found[key].hit
            if ref != first.ref and ref not in first.repeats:
                first.repeats.append(ref)
            return
        hit = Hit(ref, self._scope.transcript(session).name, "", excerpt, match, speaker=entry.speaker, day=entry.day)
        hit.other_branch = entry.number not in self._scope.branch(session)
        self._found[key] = _Found(hit, session, entry, is_guess and match == Match.WORDS)

    def _excerpt(self, session: int, entry: Entry, chunk: Chunk | None) -> tuple[str, Match]:
        """Where the user's words are found as such, what a host wrapped around them is neither matched nor shown."""
        whole = entry.readable()
        is_users_reply = chunk is not None and KINDS[chunk.kind] != entry.kind
        if "user" in self._scope.kinds or is_users_reply:
            words = users_part(self._scope.transcript(session), entry)
            if words.strip() != whole.strip():
                if self._excerpter.occurs_in(whole) and not self._excerpter.occurs_in(words) and not is_users_reply:
                    return "", Match.WORDS
                return self._excerpter.excerpt(words, None, is_prose=True)
        text = searched_text(entry)
        asks_for_escapes = chunk is None and self._excerpter.query not in text
        if asks_for_escapes:
            text = whole
        return self._excerpter.excerpt(text, chunk, entry.kind in _PROSE)

    def in_order(self) -> list[Hit]:
        """The closest matches first, then as they were added. An original comes before its copies."""
        ordered = sorted(self._found.values(), key=self._place)
        if ordered and ordered[0].hit.match != Match.WORDS:
            # A guess is no use beside the very text that was asked for.
            ordered = [found for found in ordered if not found.is_guess]
        return [found.hit for found in ordered]

    def _place(self, found: _Found) -> tuple[int, bool]:
        match = found.hit.match
        # The name that several words spell is as good as the words themselves, unless someone said them.
        if " " in self._excerpter.query and found.entry.kind not in DIALOGUE:
            match = min(match, Match.IDENTIFIER)
        return -match, is_copy(found.entry)

    def label(self, hits: list[Hit]) -> None:
        """Fill in where each comes from. It takes a second read, so only the hits that are shown get it."""
        by_session = defaultdict(list)
        for hit in hits:
            found = self._found[hit.speaker + hit.excerpt]
            by_session[found.session].append(found)
        for session, own in by_session.items():
            entries = [found.entry for found in own]
            own_origins = origins(self._scope.transcript(session), self._scope.branch(session), entries)
            for found, origin in zip(own, own_origins, strict=True):
                found.hit.origin = origin.label
                if origin.changed:
                    found.hit.changed_at = self._scope.ref(session, origin.changed)
