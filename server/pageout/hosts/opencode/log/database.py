"""OpenCode's live SQLite store, opened read-only."""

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
from pageout.logs.json_lines import readable
from pageout.logs.log import Cursor, Log, Row
from pageout.logs.sample import Sample

_MESSAGES = "SELECT time_created, id, data FROM message WHERE session_id = ?1 AND (time_created, id) >= (?2, ?3)"
_IN_ORDER = " ORDER BY time_created, id"


class _Stored(NamedTuple):
    created: int
    id: str
    info: Message


@dataclass(frozen=True)
class OpenCodeStore(Log):
    host = "opencode"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        with _connect(self.path) as database:
            messages = self._unread(database, cursor)
            # The message that is being written is read again next time, so it must not move the cursor's chain.
            chain = Chain(cursor.state)
            for index, message in enumerate(messages):
                if not _is_finished(message.info, messages[index + 1 :]):
                    chain = Chain(dict(cursor.state))
                    yield from readable(Cursor(), self._rows_of, database, message, chain, False)
                    break
                yield from readable(cursor, self._rows_of, database, message, chain, True)
                cursor.state["message"] = [message.created, message.id]
            yield chain.end()

    def _unread(self, database: sqlite3.Connection, cursor: Cursor) -> list[_Stored]:
        revert = database.execute("SELECT revert FROM session WHERE id = ?", [self.session]).fetchone()
        if revert is None:
            raise BadInput(f"OpenCode's store has no session {self.session}. `opencode session list` names them.")
        undone = first_undone(_object(revert[0]))
        created, last = cursor.state.get("message", (-1, ""))
        found = database.execute(_MESSAGES + _IN_ORDER, [self.session, created, last])
        messages = [_Stored(time, name, _info(data)) for time, name, data in found]
        names = [message.id for message in messages]
        if last and (last not in names or (undone and undone not in names[1:])):
            cursor.state.clear()
            cursor.unreadable = 0
            return self._unread(database, cursor)
        return messages[1 if last else 0 : names.index(undone) if undone in names else None]

    def _rows_of(self, database: sqlite3.Connection, message: _Stored, chain: Chain, finished: bool) -> list[Row]:
        found = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", [message.id])
        parts = [self._with_whole_output(json.loads(data)) for (data,) in found]
        return rows_of({"info": {**message.info, "id": message.id}, "parts": parts}, chain, finished)

    def _with_whole_output(self, part: Any) -> Any:
        match part:
            case {"state": {"output": str(), "metadata": {"outputPath": str(named)}}}:
                # Only the name is taken from the record, so that it cannot point at any other file.
                path = self.path.parent / "tool-output" / PureWindowsPath(named).name
                with suppress(OSError, ValueError):
                    if path.stat().st_size <= limits.ENTRY_CHARS:
                        part["state"]["output"] = path.read_bytes().decode(errors="replace")
        return part


def logs(sample: Sample) -> Iterator[Log]:
    if sample.opening.startswith(b"SQLite format 3\0"):
        with _connect(sample.path) as database:
            sessions = database.execute("SELECT id, directory FROM session" + _IN_ORDER).fetchall()
        yield from (OpenCodeStore(sample.path, str(name), blocks.folder(folder)) for name, folder in sessions)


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


def _is_finished(info: Message, later: list[_Stored]) -> bool:
    if info.get("role") != "assistant":
        return bool(later)
    # A prompt can be queued during a reply. Only another reply shows that this one was abandoned.
    return info["completed"] or any(message.info.get("role") == "assistant" for message in later)


def _info(data: Any) -> Message:
    """The few fields that are needed: a user message can also hold the diff of its whole turn."""
    info = _object(data)
    completed = isinstance(info.get("time"), dict) and "completed" in info["time"]
    return (
        {"role": info["role"], "summary": info.get("summary") is True, "completed": completed} if "role" in info else {}
    )


def _object(data: Any) -> Message:
    with suppress(ValueError, TypeError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {}
