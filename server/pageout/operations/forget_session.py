"""`pageout forget SESSION`."""

from pageout.archive.expiry import expire
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.operations.purge import purge


def forget_session(transcript: Transcript) -> int:
    """Remove a session and its pins. Gives the number of entries removed."""
    connection, store = transcript.connection, transcript.connection.store
    if not transcript.exists:
        raise BadInput(f"There is no session {transcript.name}. `pageout sessions --all` lists them.")
    with connection.erasing():
        # Read first, so that a damaged file of pins stops this before anything is removed.
        pins = [pin for pin in store.pins() if pin.session == transcript.name]
        with transcript.stored.writing():
            removed = transcript.info.entry_count
            expire(transcript, stay_forgotten=True)
        store.change_pins(add=[], remove=pins)
        purge(connection)
    return removed
