"""Read Gemini CLI's log: one JSON document in old versions, and JSON Lines of upserts and patches in new ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts.gemini import finding
from pageout.hosts.gemini.log.updates import UpdateReader
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.json_lines import LAST_LINE_READ, read_objects
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample


@dataclass(frozen=True)
class GeminiLog(Log):
    host = "gemini"

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        reader = UpdateReader(cursor)
        for update in self._updates(cursor):
            yield from rows_or_skip(cursor, reader.rows_of, update)
        yield from reader.release_held()
        if not finding.has_later_file(self.path):
            yield Chain(cursor.state).end()

    def _updates(self, cursor: Cursor) -> Iterable[Message]:
        """The lines past the cursor, or an old version's whole document as one update."""
        if LAST_LINE_READ not in cursor.state:
            document = Sample(self.path).document
            if _is_document(document):
                cursor.state.clear()
                cursor.unreadable = 0
                return [document]
        return read_objects(self.path, cursor)


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if it opens with Gemini CLI's header."""
    match sample.first_lines:
        case [{"sessionId": str(), "projectHash": _} as header, *_]:
            session = header["sessionId"]
        case _ if _is_document(sample.document):
            session = sample.document["sessionId"]
        case _:
            return
    yield GeminiLog(sample.path, session, blocks.project_path(finding.project_root(sample.path)))


def _is_document(value: Any) -> bool:
    match value:
        case {"sessionId": str(), "projectHash": _, "messages": list()}:
            return True
    return False
