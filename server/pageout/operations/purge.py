"""The last step of `forget` and `gc`: wipe what removed records have left behind."""

from collections.abc import Iterable

from pageout.archive.transcript import Transcript
from pageout.protocols import Connection
from pageout.search.word_index import update_words


def purge(connection: Connection) -> None:
    """Call it inside `erasing`. It also finishes the work of a run that was killed."""
    searchable = [info.name for info in connection.sessions() if info.searchable]
    connection.remove_unused_blobs()
    connection.purge()
    _make_searchable(connection, searchable)


def _make_searchable(connection: Connection, names: Iterable[str]) -> None:
    """So that the next search need not wait for it."""
    for name in names:
        update_words(Transcript(connection, name))
