"""`pageout forget SESSION`."""

from pageout.archive.expiry import expire
from pageout.archive.transcript import Transcript
from pageout.errors import BadInput
from pageout.operations.purge import purge


def forget_session(transcript: Transcript) -> int:
    """Remove a session and its pins. Gives the number of entries removed."""
    if not transcript.exists:
        raise BadInput(f"There is no session {transcript.name}. `pageout sessions --all` lists them.")
    removed = transcript.info.entry_count
    blobs = expire(transcript, stay_forgotten=True)
    store = transcript.connection.store
    store.change_pins(add=[], remove=[pin for pin in store.pins() if pin.session == transcript.name])
    purge(transcript.connection, blobs)
    return removed
