"""Copy a local store into PostgreSQL. It only adds, so it can be interrupted and run again."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from pageout import progress
from pageout.archive.forgotten import Forgotten
from pageout.archive.records import Record
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.protocols import Limits
from pageout.search.word_index import update_words
from pageout.stores.lines import line_of
from pageout.stores.local import contents, folder
from pageout.stores.local.contents import ArchivedSession
from pageout.stores.local.store import LocalStore
from pageout.stores.local.tenants import LocalTenants
from pageout.stores.postgres.connection import PostgresConnection
from pageout.stores.postgres.database import Database
from pageout.stores.postgres.session import PostgresSession
from pageout.stores.postgres.store import PostgresStore
from pageout.stores.postgres.tenants import PostgresTenants

_RECORDS_PER_APPEND = 500


@dataclass
class Copied:
    sessions: int = 0
    """Those of which records were added."""
    already_there: int = 0
    tenants: int = 0
    tokens: int = 0
    left_out: list[str] = field(default_factory=list)
    """A sentence for each thing that was not copied."""


def copy_store(home: Path, database: Database, own_as: str | None) -> Copied:
    """Copy the user's own data and every tenant. With `own_as`, copy only the user's own, into that tenant."""
    copied = Copied()
    targets = PostgresTenants(database)
    with folder.explaining_faults(home), closing(LocalTenants(home)) as sources:
        if not folder.is_store(home) and not sources.names():
            raise BadInput(f"There is no store in {home}. Name its folder.")
        targets.check()
        if own_as is not None:
            _StoreCopy(LocalStore(home), targets.store(own_as), copied).copy()
            return copied
        _StoreCopy(LocalStore(home), PostgresStore(database, tenant=""), copied).copy()
        for tenant in sources.names():
            _StoreCopy(sources.store(tenant), targets.store(tenant), copied).copy()
            _copy_limits(tenant, sources.limits(tenant), targets, copied)
            copied.tenants += 1
        # Last, so that no client is let in before its data is there.
        known = len(targets.tokens())
        for token in sources.tokens():
            targets.add_token(token)
        copied.tokens = len(targets.tokens()) - known
    return copied


def _copy_limits(tenant: str, limits: Limits, targets: PostgresTenants, copied: Copied) -> None:
    present = targets.limits(tenant)
    if present == Limits():
        targets.set_limits(tenant, limits)
    elif limits not in (present, Limits()):
        copied.left_out.append(f"The limits of tenant {tenant}: the database has others.")


class _StoreCopy:
    def __init__(self, source: LocalStore, target: PostgresStore, copied: Copied) -> None:
        self._source = source
        self._target = target
        self._copied = copied

    def copy(self) -> None:
        source, target = self._source, self._target
        folder.is_store(source.home)
        self._copied.left_out += source.damage()
        target.add_forgotten_texts(source.forgotten_texts())
        forgotten = Forgotten(target)
        target.change_pins([pin._replace(rule=forgotten.remove_from(pin.rule)) for pin in source.pins()], [])
        without_records = contents.stems_with_values(source.home)
        for session in contents.sessions_in(source.home):
            progress.report(f"Copying {session.name}")
            target.run(partial(self._copy_session, session))
            without_records.discard(session.stem)
        for stem in without_records:
            self._copy_values(stem)

    def _copy_session(self, session: ArchivedSession, connection: PostgresConnection) -> None:
        stored = connection.session(session.name)
        with stored.writing():
            rest = session.records()
            if not _skip_what_is_stored(rest, stored):
                self._leave_out(session, "the database has other records under that name")
                return
            if self._holds_text_forgotten_in_target(session):
                self._leave_out(session, "it holds text that was forgotten in the database. Forget that here too")
                return
            self._append(session, rest, stored)
        damaged = session.damaged_lines()
        if damaged:
            self._leave_out(session, f"only its damaged lines, of which there are {damaged:,}")
        update_words(Transcript(connection, session.name))

    def _append(self, session: ArchivedSession, records: Iterator[Record], stored: PostgresSession) -> None:
        batch = list(islice(records, _RECORDS_PER_APPEND))
        if not batch:
            self._copied.already_there += 1
            return
        self._copy_values(session.stem)
        self._target.adopt_read(session.name, self._source.last_read(session.name))
        stored.appended_at = session.updated
        while batch:
            for record in batch:
                self._copy_what_is_named(record, session, stored)
            stored.append(batch)
            batch = list(islice(records, _RECORDS_PER_APPEND))
        self._copied.sessions += 1

    def _copy_what_is_named(self, record: Record, session: ArchivedSession, stored: PostgresSession) -> None:
        """A blob or text that is missing stays so, and `pageout doctor` names it."""
        if record["type"] == "entry":
            for _, name in record.get("blobs", ()):
                data = self._source.blob(name)
                # Putting one that is there keeps `gc` from removing it meanwhile.
                if data is not None and self._target.blob(name) in (None, data):
                    self._target.put_blob(name, data)
        elif record["type"] == "checkpoint":
            text = session.checkpoint_text(record["number"])
            if text is not None:
                stored.put_checkpoint_text(record["number"], text)

    def _copy_values(self, stem: str) -> None:
        for kind, value in contents.values_of(self._source.home, stem).items():
            self._target.adopt_value(kind, stem, value)

    def _holds_text_forgotten_in_target(self, session: ArchivedSession) -> bool:
        forgotten_in_source = self._source.forgotten_texts()
        if all(text in forgotten_in_source for text in self._target.forgotten_texts()):
            return False
        forgotten = Forgotten(self._target)
        return any(forgotten.is_in(line_of(record).decode()) for record in session.records())

    def _leave_out(self, session: ArchivedSession, reason: str) -> None:
        owner = f" of tenant {self._target.tenant}" if self._target.tenant else ""
        self._copied.left_out.append(f"Session {session.name}{owner}: {reason}.")


def _skip_what_is_stored(records: Iterator[Record], stored: PostgresSession) -> bool:
    """False if the two differ. Either may be the longer, since the session may have gone on in the database."""
    return all(line_of(known) == line_of(record) for known, record in zip(stored.records(), records, strict=False))
