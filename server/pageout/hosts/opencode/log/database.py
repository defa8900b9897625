"""Read OpenCode's live SQLite database, opened read-only."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from pageout import limits
from pageout.conversation.entry import Message
from pageout.errors import BadInput
from pageout.hosts.opencode.log.messages import first_undone, rows_of
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import SQLITE_OPENING, Sample

_MESSAGES = "SELECT time_created, id, data FROM message WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3)"
_IN_ORDER = " ORDER BY time_created, id"


class _StoredMessage(NamedTuple):
    created: int
    id: str
    info: Message


@dataclass(frozen=True)
class OpenCodeDatabase(Log):
    host = "opencode"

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
        revert = database.execute("SELECT revert FROM session WHERE id = ?", [self.session]).fetchone()
        if revert is None:
            raise BadInput(f"OpenCode's store has no session {self.session}. `opencode session list` names them.")
        undone = first_undone(_parse_object(revert[0]))
        created, last_read = cursor.state.get("message", (-1, ""))
        messages = []
        ids = []
        for time, message_id, data in database.execute(_MESSAGES + _IN_ORDER, [self.session, created, last_read]):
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
        found = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message.id])
        parts = [self._with_whole_output(json.loads(data)) for (data,) in found]
        info = {**message.info, "id": message.id, "time": {"created": message.created}}
        return rows_of({"info": info, "parts": parts}, chain, finished)

    def _with_whole_output(self, part: Any) -> Any:
        """A part with the output that OpenCode saved to a file, in place of the cut one."""
        match part:
            case {"state": {"output": str(), "metadata": {"outputPath": str(named)}}}:
                # Only the name is taken from the part, so that it cannot point at any other file.
                path = self.path.parent / "tool-output" / PureWindowsPath(named).name
                with suppress(OSError, ValueError):
                    if path.stat().st_size <= limits.ENTRY_CHARS:
                        part["state"]["output"] = path.read_bytes().decode(errors="replace")
        return part


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each session, if the file is a database."""
    if not sample.opening.startswith(SQLITE_OPENING):
        return
    with _connect(sample.path) as database:
        sessions = database.execute("SELECT id, directory FROM session" + _IN_ORDER).fetchall()
    for name, folder in sessions:
        yield OpenCodeDatabase(sample.path, str(name), blocks.project_path(folder))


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
