"""The five operations, as the Python API. Every other door calls this."""

import secrets
import time
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pageout.archive.catch_up import CaughtUp, catch_up
from pageout.archive.checkpoints import Stored, stored
from pageout.archive.provenance import owner_of
from pageout.archive.transcript import Transcript
from pageout.compaction.options import Options
from pageout.conversation.entry import Message
from pageout.conversation.notes import Note
from pageout.conversation.refs import parse_ref
from pageout.errors import BadInput
from pageout.logs.log import Log
from pageout.settings import load_settings
from pageout.stores.local.indexing import SessionInfo
from pageout.stores.local.store import all_sessions, in_store, project_of
from pageout.wires import History

# Hooks run before every tool call and need few of the operations, so each is imported where it is used.
if TYPE_CHECKING:
    from pageout.operations.compact import Compaction
    from pageout.operations.notes import Written
    from pageout.operations.preview import Preview
    from pageout.operations.read import Page
    from pageout.operations.search import Results

T = TypeVar("T")


class Session:
    """One conversation in the store. It holds no open file, and threads may share it.

    Without a name, it takes the name of the checkpoint in the first `messages` that it is given, or a new one.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        home: Path | str | None = None,
        project: Path | str | None = None,
        host: str = "",
    ) -> None:
        self.settings = load_settings(home)
        self.name = f"s-{secrets.token_hex(5)}" if name is None else name
        self.named = name is not None
        self.project, self.host = project_of(project), host

    def compact(self, messages: Any, **options: Any) -> "Compaction":
        """Archive `messages`, and compact them if they are past the trigger. See `Options` for the arguments."""
        from pageout.operations.compact import Compactor

        checked, history = Options.of(**options), History.of(messages)

        def work(transcript: Transcript) -> "Compaction":
            transcript = transcript if self.named else owner_of(transcript, history.entries)
            self.name, self.named = transcript.name, True
            return Compactor(transcript, history, checked, self.settings).carry_out()

        return self._with(work)

    def prune_preview(self, messages: Any = None, **options: Any) -> "Preview":
        """What `compact` would do. Without `messages`, what it would do now to the context in the archive."""
        from pageout.operations.preview import preview_archived, preview_history

        checked = Options.of(**options)
        if messages is None:
            return self._with(lambda transcript: preview_archived(transcript, checked, self.settings))
        history = History.of(messages)
        return self._with(lambda transcript: preview_history(transcript, self.named, history, checked, self.settings))

    def checkpoint_write(
        self,
        completed: Sequence[str],
        next_action: str,
        *,
        title: str = "",
        state: str = "",
        pending: Sequence[str] = (),
        files: Sequence[str] = (),
        rules: Sequence[str] = (),
        retire_rules: Sequence[str] = (),
    ) -> "Written":
        lists = [completed, pending, files, rules, retire_rules]
        if any(isinstance(items, str) or not all(isinstance(item, str) for item in items) for items in lists):
            raise BadInput("completed, pending, files, rules and retire_rules must be lists of text.")
        if not all(isinstance(text, str) for text in (title, state, next_action)):
            raise BadInput("title, state and next_action must be text.")
        if not next_action.strip():
            raise BadInput("next_action is blank. Say what comes next, or that the work is finished.")
        return self.write_note(
            Note(title, [*completed], state, [*pending], next_action, [*files], [*rules], [*retire_rules])
        )

    def checkpoint_read(self, id: str | None = None) -> str:
        """The newest checkpoint with the milestone ledger, or the one named. With no session, the recent sessions."""
        from pageout.operations import notes

        if not self.named:
            return notes.choices(self.neighbours(), time.time())
        return self._with(lambda transcript: notes.read(transcript, id))

    def transcript_search(
        self,
        query: str | None = None,
        *,
        ref: str | None = None,
        scope: str | None = None,
        role: str | None = None,
        tool: str | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> "Results | Page":
        if ref:
            return self.read(ref, offset)
        return self.search(query or "", scope=scope, role=role, tool=tool, limit=limit, offset=offset)

    def search(self, query: str, **filters: Any) -> "Results":
        from pageout.operations.search import Query, search

        checked = Query(query, **filters)
        return self._with(lambda transcript: search(transcript, checked, self.named, self.host))

    def read(self, ref: str, offset: int = 0) -> "Page":
        from pageout.operations.read import read

        parsed = parse_ref(ref)
        if parsed.session is None and not self.named:
            raise BadInput(f"{parsed} needs a session. Pass `session`, or write the ref as po:SESSION:{parsed.first}.")
        return self._with(lambda here: read(here.sibling(parsed.session) if parsed.session else here, parsed, offset))

    def write_note(self, note: Note) -> "Written":
        from pageout.operations import notes

        self.named = True
        return self._with(lambda transcript: notes.write(transcript, note))

    def handoff(self, max_chars: int) -> str:
        """Store and return a checkpoint of the whole session, for a host that puts it back after its own compaction."""
        from pageout.operations import notes

        return self._with(lambda transcript: notes.handoff(transcript, max_chars))

    def catch_up(self, log: Log) -> CaughtUp:
        """Archive what is new in a host's log."""

        def work(transcript: Transcript) -> CaughtUp:
            with transcript.writing():
                return catch_up(transcript, log)

        return self._with(work)

    def index_words(self) -> None:
        """Do now what the next search would have to do first."""
        from pageout.search.word_index import update_words

        self._with(update_words)

    def export(self, format: str = "anthropic", head: str | None = None) -> list[Message]:
        """The whole uncompacted history of the current branch, or of the one that ends at the ref `head`."""
        from pageout.operations.export import export

        return self._with(lambda transcript: export(transcript, format, parse_ref(head).last if head else None))

    def timeline(self) -> dict[str, Any]:
        from pageout.operations.timeline import timeline

        return self._with(timeline)

    def exists(self) -> bool:
        return self._with(lambda transcript: transcript.exists)

    def sessions(self) -> list[SessionInfo]:
        """Every session in the store, newest first."""
        return self._with(lambda transcript: all_sessions(transcript.home, transcript.db))

    def neighbours(self) -> list[SessionInfo]:
        """The sessions of this project, or those with no project if it has none. This host's come first."""
        here = [row for row in self.sessions() if row.project == self.project and row.last > row.expired]
        return sorted(here, key=lambda row: row.host != self.host)

    def checkpoints(self, limit: int | None = None) -> list[Stored]:
        """Newest first, on every branch."""
        return self._with(lambda transcript: list(islice(stored(transcript), limit)))

    def remember(self, key: str, value: Any) -> None:
        """Keep a small JSON value for a host's adapter. It is not redacted, so never transcript text."""

        def work(transcript: Transcript) -> None:
            with transcript.writing():
                if transcript.mark("state", key) != value:
                    transcript.append([{"type": "state", "key": key, "value": value}])

        self._with(work)

    def recall(self, key: str) -> Any:
        return self._with(lambda transcript: transcript.mark("state", key))

    def _with(self, work: Callable[[Transcript], T]) -> T:
        home = self.settings.home
        return in_store(home, lambda db: work(Transcript(home, db, self.name, self.project, self.host).refreshed()))
