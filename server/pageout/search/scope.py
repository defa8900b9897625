"""What one search may look at."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from pageout.archive.branch import Branch
from pageout.archive.chunks import Chunk
from pageout.archive.foreign_refs import highest_foreign
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.conversation.refs import Ref
from pageout.search.candidates import Candidates
from pageout.search.users_words import is_users_reply


class Scope:
    """A `wide` one covers every branch of `sessions`, which start with the newest. Any other, the current branch."""

    def __init__(
        self, current: Transcript, sessions: list[SessionInfo], kinds: tuple[Kind, ...], tool: str | None, wide: bool
    ) -> None:
        self.sessions = sessions
        self.kinds = kinds
        self.tool = tool
        self.wide = wide
        self._current = current
        self._names = {info.id: info.name for info in sessions}
        self._transcripts: dict[int, Transcript] = {}
        self._branches: dict[int, Branch] = {}

    def candidates(self) -> Candidates:
        index = self._current.connection.chunk_index(self.sessions, self.kinds, self.tool)
        if self.wide:
            return Candidates(index, self.sessions, branch=None)
        return Candidates(index, self.sessions, self.branch(self._current.info.id))

    def transcript(self, session: int) -> Transcript:
        name = self._names[session]
        if name == self._current.name:
            return self._current
        if session not in self._transcripts:
            self._transcripts[session] = self._current.sibling(name)
        return self._transcripts[session]

    def branch(self, session: int) -> Branch:
        if session not in self._branches:
            self._branches[session] = self.transcript(session).branch()
        return self._branches[session]

    def covers(self, session: int, number: int) -> bool:
        if session not in self._names:
            return False
        return self.wide or number in self.branch(session)

    def has_kind_of(self, session: int, entry: Entry) -> bool:
        if not self.kinds or entry.kind in self.kinds:
            return True
        return "user" in self.kinds and is_users_reply(self.transcript(session), entry)

    def load(self, chunks: list[Chunk]) -> Iterator[tuple[Chunk, Entry]]:
        """Each chunk whose entry can be read, with that entry."""
        numbers = defaultdict(set)
        for chunk in chunks:
            numbers[chunk.session].add(chunk.number)
        loaded = {session: self.transcript(session).entries(numbers[session]) for session in numbers}
        for chunk in chunks:
            entry = loaded[chunk.session].get(chunk.number)
            if entry:
                yield chunk, entry

    def ref(self, session: int, number: int) -> str:
        name = self._names[session]
        if name == self._current.name and number > self._highest_foreign:
            return str(Ref(number, number))
        return str(Ref(number, number, name))

    @cached_property
    def _highest_foreign(self) -> int:
        return highest_foreign(self._current)
