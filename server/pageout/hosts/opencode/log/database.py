"""Read OpenCode's live SQLite database, opened read-only."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pageout import limits
from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.hosts.opencode.log import version2
from pageout.hosts.opencode.log.messages import first_undone, rows_of
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.days import MILLISECONDS_PER_SECOND
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import SQLITE_OPENING, Sample

_MESSAGES = "SELECT time_created, id, data FROM message WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3)"
_IN_ORDER = " ORDER BY time_created, id"
# OpenCode 2 has a message's type in a column, and all its content in `data`, which is fetched when its turn comes.
_MESSAGES_2 = """
    SELECT seq, id, json_object('role', type, 'time', iif(json_valid(data), json_extract(data, '$.time'), NULL))
    FROM session_message WHERE session_id = ?1 AND (seq, id) >= (?2, ?3) ORDER BY seq, id
"""
# When a session's newest message, or a part of it, was last written.
_CHANGED_AT = """
    SELECT max(time_updated, ifnull((SELECT max(time_updated) FROM {parts} WHERE message_id = newest.id), 0))
    FROM {messages} AS newest WHERE session_id = ? ORDER BY {order} DESC, id DESC LIMIT 1
"""
_SAVED_SHELL_OUTPUT = re.compile(r"; full output saved to [^\n]*[/\\]shell[/\\](\w+)[/\\](sh_\w+\.out)\]")


class _StoredMessage(NamedTuple):
    created: int
    """Its time, or in OpenCode 2 its number."""
    id: str
    info: Message


@dataclass(frozen=True)
class OpenCodeDatabase(Log):
    host = "opencode"
    sessions_table = "session"
    messages_query = _MESSAGES + _IN_ORDER
    changed_at_query = _CHANGED_AT.format(messages="message", parts="part", order="time_created")

    def changed_at(self) -> float:
        with _connect(self.path) as database:
            newest = database.execute(self.changed_at_query, [self.session]).fetchone()
        if newest is None:
            return 0.0
        return float(newest[0]) / MILLISECONDS_PER_SECOND

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        with _connect(self.path) as database:
            messages = self._unread(database, cursor)
            chain = Chain(cursor.state)
            for index, message in enumerate(messages):
                if not _is_finished(message.info, messages[index + 1 :]):
                    # It is read again next time, so it must not move the cursor's chain.
                    chain = Chain(dict(cursor.state))
                    yield from rows_or_skip(Cursor(), self._rows_of, database, message, chain, False)
                    break
                yield from rows_or_skip(cursor, self._rows_of, database, message, chain, True)
                cursor.state["message"] = [message.created, message.id]
            yield chain.end()

    def _unread(self, database: sqlite3.Connection, cursor: Cursor) -> list[_StoredMessage]:
        """The messages after the cursor that are not undone. If one before it was undone, all from the start."""
        revert = database.execute(f"SELECT revert FROM {self.sessions_table} WHERE id = ?", [self.session]).fetchone()
        if revert is None:
            raise BadInput(f"The host's store has no session {self.session}. `{self.host} session list` names them.")
        undone = first_undone(_parse_object(revert[0]))
        created, last_read = cursor.state.get("message", (-1, ""))
        messages = []
        ids = []
        for time, message_id, data in database.execute(self.messages_query, [self.session, created, last_read]):
            messages.append(_StoredMessage(time, message_id, _info(data)))
            ids.append(message_id)
        if last_read:
            was_deleted = last_read not in ids
            was_undone = undone and undone not in ids[1:]
            if was_deleted or was_undone:
                cursor.state.clear()
                cursor.unreadable = 0
                return self._unread(database, cursor)
        if undone in ids:
            messages = messages[: ids.index(undone)]
        if last_read:
            return messages[1:]
        return messages

    def _rows_of(
        self, database: sqlite3.Connection, message: _StoredMessage, chain: Chain, finished: bool
    ) -> list[Row]:
        whole = self._read(database, message)
        for part in whole["parts"]:
            self._restore_output(part)
        return rows_of(whole, chain, finished)

    def _read(self, database: sqlite3.Connection, message: _StoredMessage) -> Message:
        found = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message.id])
        info = {**message.info, "id": message.id, "time": {"created": message.created}}
        return {"info": info, "parts": [json.loads(data) for (data,) in found]}

    def _restore_output(self, part: Any) -> None:
        """Put the output that OpenCode saved to a file in place of the cut one."""
        saved = _saved_output(part)
        if saved is None:
            return
        path = self.path.parent / saved
        with suppress(OSError, ValueError):
            if path.stat().st_size <= limits.ENTRY_CHARS:
                part["state"]["output"] = path.read_bytes().decode(errors="replace")


class OpenCode2Database(OpenCodeDatabase):
    sessions_table = "session_v2"
    messages_query = _MESSAGES_2
    changed_at_query = _CHANGED_AT.format(messages="session_message", parts="session_part", order="seq")

    def _read(self, database: sqlite3.Connection, message: _StoredMessage) -> Message:
        [text] = database.execute("SELECT data FROM session_message WHERE id = ?", [message.id]).fetchone()
        data = json.loads(text)
        if message.info["role"] == "assistant" and not data.get("content"):
            # Some replies have their parts in rows of their own.
            found = database.execute(
                "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal", [message.id]
            )
            data["content"] = [json.loads(part) for (part,) in found]
        return version2.message_of({**data, "id": message.id, "type": message.info["role"]})


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each session, if the file is a database."""
    # An upgrade copies sessions to the new tables, where they go on.
    return logs_of(sample, [OpenCode2Database, OpenCodeDatabase])


def logs_of(sample: Sample, kinds: Sequence[type[OpenCodeDatabase]]) -> Iterator[Log]:
    """A log for each session, of the first of these kinds whose table has it."""
    if not sample.opening.startswith(SQLITE_OPENING):
        return
    found: dict[str, Log] = {}
    with _connect(sample.path) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        present = [kind for kind in kinds if kind.sessions_table in tables]
        if not present:
            raise sqlite3.OperationalError("it has no table of sessions")
        for kind in present:
            for name, folder in database.execute(f"SELECT id, directory FROM {kind.sessions_table}" + _IN_ORDER):
                found.setdefault(name, kind(sample.path, str(name), blocks.project_path(folder)))
    yield from found.values()


def _saved_output(part: Any) -> Path | None:
    """Where in the host's folder a cut output is whole. A part gives only names, so it cannot point at other files."""
    match part:
        case {"state": {"output": str(), "metadata": {"outputPath": str(named)}}}:
            return Path("tool-output", PureWindowsPath(named).name)
        case {"tool": "shell", "state": {"output": str(output), "metadata": {"truncated": True}}}:
            notices = _SAVED_SHELL_OUTPUT.findall(output)
            if notices:
                return Path("shell", *notices[-1])
    return None


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            # One snapshot, so that a message and its parts are of the same moment.
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        raise BadInput(
            f"The file cannot be read as OpenCode's store ({error}). Import the output of `opencode export` instead."
        ) from None


def _is_finished(info: Message, later: list[_StoredMessage]) -> bool:
    if info.get("role") != "assistant":
        return bool(later)
    # A prompt can be queued during a reply. Only another reply shows that this one was abandoned.
    return info["completed"] or any(message.info.get("role") == "assistant" for message in later)


def _info(data: Any) -> Message:
    """The few fields that are needed: a user message can also hold the diff of its whole turn."""
    info = _parse_object(data)
    if "role" not in info:
        return {}
    completed = isinstance(info.get("time"), dict) and "completed" in info["time"]
    return {"role": info["role"], "summary": info.get("summary") is True, "completed": completed}


def _parse_object(data: Any) -> Message:
    """The JSON object in a column, or an empty one."""
    try:
        value = json.loads(data)
    except (ValueError, TypeError, RecursionError):
        return {}
    if isinstance(value, dict):
        return value
    return {}
