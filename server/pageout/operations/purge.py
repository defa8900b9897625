"""The last step of `forget` and `gc`: wipe what removed records have left behind."""

from pageout.archive.transcript import Transcript
from pageout.protocols import Connection
from pageout.search.word_index import update_words


def purge(connection: Connection, blobs: set[str]) -> None:
    """`blobs` are those that the removed records named."""
    connection.remove_unused_blobs()
    connection.purge()
    for info in connection.sessions():
        update_words(Transcript(connection, info.name))
