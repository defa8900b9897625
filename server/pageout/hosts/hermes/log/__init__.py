"""Read Hermes's `state.db`, opened read-only.

A compaction either goes on in the same session or starts a child. A session with such children is one conversation,
under the id of the first.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pageout.conversation.entry import Entry, Message
from pageout.conversation.kept_out import kept_out_version
from pageout.errors import BadInput
from pageout.hosts.hermes.finding import DATABASE_NAME, databases
from pageout.hosts.hermes.log.copies import rows_of, was_put_back
from pageout.hosts.hermes.log.messages import StoredMessage, entries_of, read_message
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import in_milliseconds
from pageout.logs.log import MALFORMED, Cursor, Log, Row
from pageout.logs.sample import SQLITE_OPENING, Sample

# The sessions that a compaction started. Subagents and `/branch` also name a parent.
_CONTINUATIONS = """(
    SELECT child.id, parent.id AS parent FROM sessions child JOIN sessions parent
    ON parent.id = child.parent_session_id AND parent.end_reason = 'compression' AND child.source != 'tool'
    AND NOT instr(ifnull(child.model_config, ''), '"_branched_from"')
    AND NOT instr(ifnull(child.model_config, ''), '"_delegate_from"')
) AS continuation"""
_SESSIONS = f"SELECT *, id IN (SELECT id FROM {_CONTINUATIONS}) AS is_continuation FROM sessions ORDER BY started_at"
_FIRST_SESSION_OF = f"""
    WITH RECURSIVE earlier(id) AS (SELECT ? UNION SELECT parent FROM {_CONTINUATIONS} JOIN earlier USING (id))
    SELECT sessions.* FROM sessions JOIN earlier USING (id) ORDER BY started_at LIMIT 1
"""
_LATER_SESSIONS = f"""
    WITH RECURSIVE later(id) AS (
        SELECT ? UNION SELECT continuation.id FROM {_CONTINUATIONS} JOIN later ON parent = later.id
    )
"""
_CHANGED_AT = f"{_LATER_SESSIONS} SELECT max(timestamp) FROM messages WHERE session_id IN later"
_MESSAGES = f"""{_LATER_SESSIONS}
    SELECT *, session_id IN (SELECT parent FROM {_CONTINUATIONS} JOIN later USING (id)) AS has_continuation
    FROM messages WHERE session_id IN later AND id >= ? ORDER BY id
"""


@dataclass(frozen=True)
class HermesLog(Log):
    host = "hermes"
    is_rewritten = True
    heading: Entry | None = field(default=None, repr=False, compare=False)
    prompt: Message | None = field(default=None, repr=False, compare=False)
    """The user's message that ends the live history. Hermes may compact before it has saved that."""

    def title(self) -> Entry | None:
        return self.heading

    def changed_at(self) -> float:
        with _connect(self.path) as database:
            return float(database.execute(_CHANGED_AT, [self.session]).fetchone()[0] or 0)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        newest, unread = self._unread(cursor)
        chain = Chain(cursor.state)
        yield from rows_of(unread, chain)
        if unread:
            newest = unread[-1]
            cursor.state |= {"message": newest.id, "kept out": kept_out_version()}
        yield chain.end()
        if self.prompt:
            entries = entries_of(self.prompt)
            if newest is None or [entry.text for entry in newest.entries] != [entry.text for entry in entries]:
                yield Chain(dict(cursor.state)).add(entries)

    def _unread(self, cursor: Cursor) -> tuple[StoredMessage | None, list[StoredMessage]]:
        """The message that was read last, and those after it. If Hermes has done more than add to them, all."""
        last_read = cursor.state.get("message")
        # The keys are hashes, which change when a text is forgotten.
        if last_read and cursor.state.get("last") and cursor.state["kept out"] == kept_out_version():
            messages = self._messages(cursor, last_read)
            if messages and messages[0].id == last_read and not was_put_back(messages):
                return messages[0], messages[1:]
        cursor.state.clear()
        cursor.unreadable = 0
        return None, self._messages(cursor, 0)

    def _messages(self, cursor: Cursor, first: int) -> list[StoredMessage]:
        messages: list[StoredMessage] = []
        with _connect(self.path) as database:
            for row in database.execute(_MESSAGES, [self.session, first]):
                try:
                    messages += read_message(dict(row))
                except MALFORMED:
                    cursor.unreadable += 1
        return messages


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each conversation, if the file is Hermes's database."""
    if not sample.opening.startswith(SQLITE_OPENING):
        return
    if sample.path.name != DATABASE_NAME and not _has_hermes_tables(sample.path):
        return
    with _connect(sample.path) as database:
        sessions = list(map(_without_prompt, database.execute(_SESSIONS)))
    projects: dict[str, str | None] = {}
    for session in sessions:
        log = _log(sample.path, session)
        # A subagent has no folder of its own.
        projects[log.session] = log.project or projects.get(session["parent_session_id"])
        if not session["is_continuation"]:
            yield replace(log, project=projects[log.session])


def log_named(session: str | None) -> HermesLog | None:
    """The conversation that one of Hermes's sessions belongs to."""
    for path in databases():
        # Hermes carries on without a database that it cannot open. The sweep names the fault.
        with suppress(BadInput), _connect(path) as database:
            first = database.execute(_FIRST_SESSION_OF, [session]).fetchone()
            if first:
                return _log(path, dict(first))
    return None


def _without_prompt(session: sqlite3.Row) -> dict[str, Any]:
    """Each session holds its whole system prompt."""
    return dict(session) | {"system_prompt": None}


def _log(path: Path, session: dict[str, Any]) -> HermesLog:
    # Hermes adds columns as it needs them, so an old database lacks some.
    heading = blocks.title(session.get("title"), in_milliseconds(session["started_at"]))
    return HermesLog(path, str(session["id"]), blocks.project_path(session.get("cwd")), heading)


def _has_hermes_tables(path: Path) -> bool:
    with suppress(BadInput), _connect(path) as database:
        database.execute("SELECT parent_session_id, tool_calls FROM sessions, messages LIMIT 0")
        return True
    return False


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            yield database
    except sqlite3.Error as error:
        raise BadInput(f"The file cannot be read as Hermes's database ({error}). Run `hermes doctor`.") from None
