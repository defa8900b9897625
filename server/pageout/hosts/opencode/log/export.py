"""Read the document that `opencode export` prints."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pageout.conversation.entry import Message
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
                case {"info": {"id": str(name)}} if name == undone:
                    break
            yield from rows_or_skip(cursor, rows_of, message, chain)
        yield chain.end()


def logs(sample: Sample) -> Iterator[Log]:
    """The file's conversation, if it is an export."""
    match sample.document:
        case {"info": {"id": str(session), **info}, "messages": list()}:
            yield OpenCodeExport(sample.path, session, blocks.project_path(info.get("directory")), sample.document)
