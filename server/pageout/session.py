"""The operations, as the Python API. Every other door calls this."""

import copy
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pageout.archive.catch_up import CaughtUp, catch_up
from pageout.archive.checkpoints import CheckpointInfo, describe_all, number_of
from pageout.archive.foreign_refs import own_ref
from pageout.archive.forgotten import Forgotten
from pageout.archive.own_branch import seen_from
from pageout.archive.records import MarkRecord, Pin, SessionInfo
from pageout.archive.transcript import ErasedMeanwhile, Transcript
from pageout.conversation.entry import Message
from pageout.conversation.kept_out import keeping_out
from pageout.conversation.notes import Note
from pageout.conversation.refs import parse_ref
from pageout.errors import BadInput, StoreError
from pageout.logs.log import Log
from pageout.projects import in_their_projects, pin_in_project, project_of, stored_pins
from pageout.protocols import Connection, Store
from pageout.redaction.custom import using_patterns
from pageout.redaction.placeholders import redact
from pageout.scopes import scopes_within
from pageout.settings import Settings, load_settings
from pageout.stores import default_store
from pageout.stores.tenant_names import checked_tenant
from pageout.wires import as_messages, detect

# Hooks run before every tool call and need few of the operations, so each is imported where it is used.
if TYPE_CHECKING:
    from pageout.operations.compact import Compaction
    from pageout.operations.list_sessions import Listed
    from pageout.operations.preview import Preview
    from pageout.operations.read import Page
    from pageout.operations.search import Results
    from pageout.operations.write_checkpoint import Written

T = TypeVar("T")

_NAME_BYTES = 5
_RETRIES_AFTER_ERASURE = 10


class Session:
    """One conversation in the store. It holds no open file, and threads may share it.

    Without a name, it takes that of the session that its first `messages` go on from, or a new one.
    Settings and data come from `home`, unless `settings` or `store` is given. `tenant` overrides that setting.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        home: Path | str | None = None,
        project: Path | str | None = None,
        host: str = "",
        tenant: str | None = None,
        store: Store | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.settings = load_settings(home, project) if settings is None else settings
        if tenant is not None:
            if store is not None:
                raise BadInput("Give tenant or store, not both: a store is one tenant's data.")
            self.settings = replace(self.settings, tenant=checked_tenant(tenant))
        self.store = default_store(self.settings) if store is None else store
        self.name = f"s-{secrets.token_hex(_NAME_BYTES)}" if name is None else name
        self.named = name is not None
        self.project = project_of(project, self.store)
        self.host = host
        self.scope = "all"
        """The widest scope that may be read through this object."""
        self._head = 0
        """Where the history that this object was last given ends."""

    def confined_to(self, scope: str) -> "Session":
        """The same session, through which no search, ref or listing reaches beyond `scope`."""
        scopes_within(scope)
        if scope == "project" and not self.project:
            scope = "session"
        confined = copy.copy(self)
        confined.scope = scope
        # Without a name, reads would go to the other sessions.
        if scope == "session":
            confined.named = True
        return confined

    def other(self, name: str) -> "Session":
        """Another session of the store, with the same confinement. The start of its id is enough."""
        name = self._with(lambda transcript: self._sibling(transcript, self._full_name(transcript, name)).name)
        other = copy.copy(self)
        other.name, other.named = name, True
        if name != self.name:
            other._head = 0
        return other

    def compact(self, messages: Any, **options: Any) -> "Compaction":
        """Archive `messages`, and compact them if they are past the trigger. See `Options` for the arguments."""
        from pageout.archive.views import Views
        from pageout.compaction.options import Options
        from pageout.operations.compact_without_store import unchanged_despite
        from pageout.operations.find_session import find_session, mark_opening
        from pageout.operations.heal import heal_and_compact

        checked = Options.of(**options)
        given = as_messages(messages)
        wire = detect(given, checked.format)

        def work(transcript: Transcript) -> "Compaction":
            if not self.named:
                transcript = find_session(transcript, given, wire, checked)
            starts_unnamed = not self.named and not transcript.exists
            result = heal_and_compact(transcript, given, wire, checked, self.settings)
            if starts_unnamed:
                mark_opening(transcript, given, wire)
            self.name, self.named, self._head = transcript.name, True, result.head
            return result

        try:
            return self._with_session(work, will_write=self.named)
        except StoreError as fault:
            views = Views(self.store, self.name, given, wire)
            return unchanged_despite(fault, self.name, views, checked, self.settings)

    def prune_preview(self, messages: Any = None, **options: Any) -> "Preview":
        """What `compact` would do. Without `messages`, what it would do now to the context in the archive."""
        from pageout.compaction.options import Options
        from pageout.operations.find_session import find_session
        from pageout.operations.preview import preview_archived, preview_history

        checked = Options.of(**options)
        if messages is None:
            return self._with(lambda transcript: preview_archived(transcript, checked, self.settings))
        given = as_messages(messages)
        wire = detect(given, checked.format)

        def work(transcript: Transcript) -> "Preview":
            if not self.named:
                transcript = find_session(transcript, given, wire, checked)
            return preview_history(transcript, given, wire, checked, self.settings)

        return self._with_session(work)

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
        """Save the agent's progress as a note and a checkpoint."""
        if not all(map(_is_list_of_text, [completed, pending, files, rules, retire_rules])):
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
        from pageout.operations.read_checkpoint import offer_sessions, read_checkpoint

        if not self.named:
            return offer_sessions(self.listed(self.neighbours()))
        return self._with(lambda transcript: read_checkpoint(transcript, id))

    async def checkpoint_text(self, id: str) -> str | None:
        """One checkpoint's whole text, read without blocking the event loop. None if it has none."""
        return await self.store.read_checkpoint(self.name, number_of(id))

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

        with using_patterns(self.settings.secret_patterns):
            checked = Query(query, **filters, widest=self.scope)
        return self._with(lambda transcript: search(transcript, checked, self.named, self.host))

    def read(self, ref: str, offset: int = 0) -> "Page":
        from pageout.operations.read import read

        parsed = parse_ref(ref)
        if parsed.session is None and not self.named:
            raise BadInput(f"{parsed} needs a session. Pass `session`, or write the ref as po:SESSION:{parsed.first}.")

        def work(here: Transcript) -> "Page":
            session = self._sibling(here, parsed.session)
            ref = parsed
            if ref.session:
                ref = ref._replace(session=session.name)
            return read(session, own_ref(here, ref), offset)

        return self._with(work)

    def write_note(self, note: Note) -> "Written":
        from pageout.operations.write_checkpoint import write_checkpoint

        self.named = True
        return self._with(lambda transcript: write_checkpoint(transcript, note))

    def handoff(self, max_chars: int) -> str:
        """Store and return a checkpoint of the whole session, for a host that puts it back after its own compaction."""
        from pageout.operations.hand_off import hand_off

        return self._with(lambda transcript: hand_off(transcript, max_chars))

    def catch_up(self, log: Log) -> CaughtUp:
        """Archive what is new in a host's log."""
        self._head = 0
        return self._with(lambda transcript: catch_up(transcript, log))

    def import_log(self, log: Log) -> CaughtUp:
        """Archive what is new in a host's log, and make it searchable. It is faster than doing so in two steps."""
        from pageout.search.word_index import update_words

        self._head = 0
        return self._with(lambda transcript: catch_up(transcript, log, partial(update_words, transcript)))

    def index_words(self) -> None:
        """Do now what the next search would have to do first."""
        from pageout.search.word_index import update_words

        self._with(update_words)

    def speed_up_search(self) -> None:
        """Tidy the store's search index, after many sessions were imported."""
        self._run(lambda connection: connection.speed_up_search())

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
        return in_their_projects(self._run(lambda connection: connection.sessions()), self.store, self.project)

    def listed(self, sessions: Sequence[SessionInfo]) -> list["Listed"]:
        """The sessions with the day on which each last went on, the latest first."""
        from pageout.operations.list_sessions import list_sessions

        return self._run(lambda connection: list_sessions(connection, sessions))

    def neighbours(self) -> list[SessionInfo]:
        """The sessions of this project, or those with no project if it has none. This host's come first."""
        if self.scope == "session":
            return []
        here = [info for info in self.sessions() if info.project == self.project and info.entry_count > 0]
        return sorted(here, key=lambda info: info.host != self.host)

    def checkpoints(self, limit: int | None = None) -> list[CheckpointInfo]:
        """Newest first, on every branch."""
        return self._with(lambda transcript: list(islice(describe_all(transcript), limit)))

    def remember(self, key: str, value: Any) -> None:
        """Keep a small JSON value for a host's adapter. It is not redacted, so never transcript text."""

        def work(transcript: Transcript) -> None:
            with transcript.writing():
                if transcript.state(key) != value:
                    transcript.append([MarkRecord(type="state", key=key, value=value)])

        self._with(work)

    def recall(self, key: str) -> Any:
        return self._with(lambda transcript: transcript.state(key))

    def pins(self) -> list[Pin]:
        """Every pin in the store, oldest first."""
        return stored_pins(self.store)

    def change_pins(self, add: Sequence[Pin] = (), remove: Sequence[Pin] = ()) -> None:
        """Pin and unpin rules. Secrets and forgotten text in the new ones are replaced."""
        as_stored = [pin for pin in self.store.pins() if pin_in_project(pin, self.store) in remove]
        self.store.change_pins([pin._replace(rule=self.redact(pin.rule)) for pin in add], [*remove, *as_stored])

    def forget(self) -> int:
        """Remove this session from the store. Gives the number of entries removed."""
        from pageout.operations.forget_session import forget_session

        return self._with(forget_session)

    def forget_text(self, text: str, *, keep_out: bool = True) -> dict[str, int]:
        """Remove a text from every session. Gives the number of records changed in each.

        To `keep_out` the text from now on, the store holds a hash of it, from which a short text can be guessed.
        """
        from pageout.operations.forget_text import forget_text

        return self._run(lambda connection: forget_text(connection, text, keep_out))

    def collect_garbage(
        self, *, days: float | None = None, max_bytes: int | None = None, dry_run: bool = False
    ) -> list[str]:
        """Remove the store's sessions unused for `days`, then the least used beyond `max_bytes`. Gives their names."""
        from pageout.operations.collect_garbage import collect_garbage

        return self._run(lambda connection: collect_garbage(connection, days, max_bytes, dry_run))

    def store_bytes(self) -> int:
        """The size of the whole store."""
        return self._run(lambda connection: connection.size())

    def _sibling(self, here: Transcript, name: str | None) -> Transcript:
        """The session that a reader names. The refusal does not tell whether there is one."""
        if name is None or name == here.name:
            return here
        name = self._full_name(here, name)
        if name == here.name:
            return here
        if self.scope == "session":
            raise BadInput("Only this conversation can be read here. Name no session.")
        sibling = here.sibling(name)
        is_in_project = sibling.exists and sibling.project == here.project
        if self.scope == "project" and not is_in_project:
            raise BadInput("Only this project's sessions can be read here, and it has none of that name.")
        return sibling

    def _full_name(self, here: Transcript, name: str) -> str:
        """Only sessions within the scope are looked at, so that a prefix tells nothing of the others."""
        from pageout.operations.complete_name import complete_name

        if self.scope == "session":
            return complete_name(name, [here.name])
        if self.scope == "all" and here.sibling(name).exists:
            return name
        project = here.project
        names = []
        for info in in_their_projects(here.connection.sessions(), self.store, project):
            if self.scope == "all" or info.project == project:
                names.append(info.name)
        return complete_name(name, names)

    def redact(self, text: str) -> str:
        """The text as the store would hold it: with a placeholder for each secret and each forgotten text."""
        with using_patterns(self.settings.secret_patterns):
            return Forgotten(self.store).remove_from(redact(text))

    def _run(self, work: Callable[[Connection], T]) -> T:
        with using_patterns(self.settings.secret_patterns):
            return self.store.run(work)

    def _with(self, work: Callable[[Transcript], T]) -> T:
        """Run `work` on this object's own conversation, though another one under its name may have spoken since."""
        return self._with_session(lambda transcript: work(seen_from(transcript, self._head)))

    def _with_session(self, work: Callable[[Transcript], T], will_write: bool = False) -> T:
        def on_transcript(connection: Connection) -> T:
            transcript = Transcript(connection, self.name, self.project, self.host, will_write)
            with keeping_out(transcript.forgotten):
                return work(transcript)

        for _ in range(_RETRIES_AFTER_ERASURE):
            with suppress(ErasedMeanwhile):
                return self._run(on_transcript)
        return self._run(on_transcript)


def _is_list_of_text(items: Sequence[object]) -> bool:
    return not isinstance(items, str) and all(isinstance(item, str) for item in items)
