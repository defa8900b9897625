"""Read the document that `opencode export` prints."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pageout.conversation.entry import Message
from pageout.hosts.opencode.log import version2
from pageout.hosts.opencode.log.messages import first_undone, rows_of
from pageout.logs import blocks
from pageout.logs.chain import Chain
from pageout.logs.log import Cursor, Log, Row, rows_or_skip
from pageout.logs.sample import Sample


@dataclass(frozen=True)
class OpenCodeExport(Log):
    host = "opencode"
    document: Message = field(default_factory=dict, repr=False, compare=False)

    def rows(self, cursor: Cursor) -> Iterator[Row]:
        chain = Chain({})
        undone = first_undone(self.document["info"].get("revert"))
        cursor.unreadable = 0
        for message in self.document["messages"]:
            match message:
                case {"info": {"id": str(name)}} | {"id": str(name)} if name == undone:
                    break
            yield from rows_or_skip(cursor, _rows_of_either_version, message, chain)
        yield chain.end()


def _rows_of_either_version(message: Message, chain: Chain) -> list[Row]:
    if "info" not in message:
        message = version2.message_of(message)
    return rows_of(message, chain)


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if it is an export."""
    match sample.document:
        case {"info": {"id": str(session), **info}, "messages": list()}:
            yield OpenCodeExport(sample.path, session, blocks.project_path(_folder(info)), sample.document)


def _folder(info: Mapping[Any, Any]) -> Any:
    match info:
        case {"location": {"directory": folder}} | {"directory": folder}:
            return folder
    return None
