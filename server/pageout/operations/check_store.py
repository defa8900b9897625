"""Read all that a store holds, and name what is damaged."""

from pageout import progress
from pageout.archive import checkpoints
from pageout.archive.damage import damage_of
from pageout.archive.transcript import Transcript
from pageout.protocols import Connection

_WHAT_TO_DO = "The rest still works. Restore it from a backup, or remove it with `pageout forget`."


def check_store(connection: Connection) -> list[str]:
    """A sentence or two for each problem. Nothing that is archived is changed."""
    problems = connection.store.damage()
    for info in connection.sessions():
        progress.report(f"Checking {info.name}")
        found = _check_session(Transcript(connection, info.name))
        if found:
            problems.append(" ".join([*found, _WHAT_TO_DO]))
    return problems


def _check_session(transcript: Transcript) -> list[str]:
    transcript.stored.damage(reread=True)
    for _ in transcript.walk([(1, transcript.info.last)], media=True):
        # Reading an entry is what shows damage to its media, or to the text that it repeats.
        continue
    problems = []
    damage = damage_of(transcript)
    if damage:
        problems.append(str(damage))
    damaged = []
    for record in transcript.stored.checkpoints():
        if checkpoints.is_damaged(transcript, record):
            damaged.append(checkpoints.id_of(record["number"]))
    if damaged:
        problems.append(f"In session {transcript.name}, the text of {', '.join(damaged)} is missing or damaged.")
    return problems
