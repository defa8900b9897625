"""Ask the index for the chunks that hold each word. Where too many do, the live and the recent ones are taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from pageout.archive.branch import Branch
from pageout.archive.chunks import ALL_IDS, NUMBER_MASK, NUMBER_SHIFT, ids_of_session
from pageout.archive.records import SessionInfo
from pageout.protocols import ChunkIndex
from pageout.search.query import Word
from pageout.search.terms import NOT_ENGLISH, QUESTION, TURN, said

_MOST_PER_TERM = 1_000
_RECENT_SESSIONS = 5
_IDS_AROUND = 50 << NUMBER_SHIFT


@dataclass
class Dialogue:
    turns: list[int]
    """The first chunk of each, in order."""
    questions: list[int]
    """Those that end by asking."""
    is_whole: bool


@dataclass
class Matches:
    """The chunks that hold one word."""

    said: list[int]
    other: list[int]
    is_capped: bool = False

    def __len__(self) -> int:
        return len(self.said) + len(self.other)


class Candidates:
    """`sessions` are those of the index, the one last appended to first. With `branch`, only its entries count."""

    def __init__(self, index: ChunkIndex, sessions: Sequence[SessionInfo], branch: Branch | None) -> None:
        self.sessions = sessions
        self.on_other_branches = False
        """Whether matches were left out for being on another branch."""
        self._index = index
        self._branch = branch
        if branch and branch.runs == [(1, sessions[0].last)]:
            self._branch = None

    def of_words(self, words: list[Word]) -> dict[Word, Matches]:
        """The matches of each word that has any."""
        found = {word: self._of_word(word) for word in words}
        required = [word for word in words if found[word] and not word.is_identifier]
        if len(required) > 1:
            # The chunks that have every word must not be missed for their age.
            terms = [word.terms[0] for word in required]
            self._add_complete(list(map(said, terms)), [found[word].said for word in required])
            self._add_complete(terms, [found[word].other for word in required])
        return {word: matches for word, matches in found.items() if matches}

    def _add_complete(self, terms: list[str], matches: list[list[int]]) -> None:
        """Add the chunks that hold all the terms to those of their matches that were capped."""
        capped = [chunk_ids for chunk_ids in matches if len(chunk_ids) >= _MOST_PER_TERM]
        if not capped or not all(matches):
            return
        complete, _ = self._newest(terms, require_all=True)
        for chunk_ids in capped:
            chunk_ids += set(complete).difference(chunk_ids)

    def dialogue(self, around: list[int]) -> Dialogue:
        """The newest turns, and those around some chunks."""
        turns = self._index.matching([TURN], _MOST_PER_TERM)
        questions = self._index.matching([QUESTION], _MOST_PER_TERM)
        is_whole = len(turns) < _MOST_PER_TERM
        if not is_whole:
            oldest = turns[-1]
            has_every_question = len(questions) < _MOST_PER_TERM
            for chunk_id in around:
                ids = range(max(chunk_id - _IDS_AROUND, 0), chunk_id + _IDS_AROUND)
                if ids.start < oldest:
                    turns += self._index.matching([TURN], _MOST_PER_TERM, within=ids)
                    if not has_every_question:
                        questions += self._index.matching([QUESTION], _MOST_PER_TERM, within=ids)
        return Dialogue(self._on_branch(sorted(set(turns))), questions, is_whole)

    def with_any(self, terms: list[str], limit: int) -> list[int]:
        """A few chunks that hold one of the terms, prose first."""
        return self._on_branch(self._index.matching(list(map(said, terms)), limit) + self._index.matching(terms, limit))

    def with_prefix(self, prefix: str, limit: int) -> list[int]:
        """A few chunks with a term that starts so, prose first."""
        found = self._index.starting_with(said(prefix), limit) + self._index.starting_with(prefix, limit)
        return self._on_branch(found)

    @cached_property
    def _has_other_languages(self) -> bool:
        return bool(self._index.matching([NOT_ENGLISH], 1))

    def _of_word(self, word: Word) -> Matches:
        terms = list(word.terms)
        other, is_other_capped = self._newest(terms)
        if not word.is_identifier and self._has_other_languages:
            terms += word.terms_in_other_languages()
        prose, is_prose_capped = self._newest(list(map(said, terms)))
        return Matches(prose, other, is_other_capped or is_prose_capped)

    def _newest(self, terms: list[str], require_all: bool = False) -> tuple[list[int], bool]:
        """The matches, and whether older ones were left out."""
        kept: list[int] = []
        within = ALL_IDS
        while len(kept) < _MOST_PER_TERM:
            found = self._index.matching(terms, _MOST_PER_TERM, require_all, within)
            on_branch = self._on_branch(found)
            self.on_other_branches |= len(on_branch) < len(found)
            kept += on_branch
            if len(found) < _MOST_PER_TERM:
                return kept, False
            within = range(found[-1])
        return kept + self._in_recent_sessions(terms, require_all, below=within.stop), True

    def _in_recent_sessions(self, terms: list[str], require_all: bool, below: int) -> list[int]:
        """Ids follow the order in which sessions began, and an old one may still be going on."""
        found: list[int] = []
        if len(self.sessions) == 1:
            return found
        for info in self.sessions[:_RECENT_SESSIONS]:
            ids = ids_of_session(info.id)
            if ids.start < below:
                unread = range(ids.start, min(ids.stop, below))
                found += self._index.matching(terms, _MOST_PER_TERM // _RECENT_SESSIONS, require_all, unread)
        return found

    def _on_branch(self, chunk_ids: list[int]) -> list[int]:
        if self._branch is None:
            return chunk_ids
        return [chunk_id for chunk_id in chunk_ids if chunk_id >> NUMBER_SHIFT & NUMBER_MASK in self._branch]
