"""`pageout forget --text`: remove a text from the whole store, and keep it out."""

from collections.abc import Iterator

from pageout import progress
from pageout.archive.forgotten import Forgotten, stored_forms
from pageout.archive.half_redacted import remains_of
from pageout.archive.scrubbing import scrub
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import strings
from pageout.conversation.kept_out import keeping_out
from pageout.errors import BadInput
from pageout.operations.purge import purge
from pageout.protocols import Connection, Store

_LEAST_CHARS = 4
_MOST_CHARS = 10_000


def forget_text(connection: Connection, text: str, keep_out: bool) -> dict[str, int]:
    """Gives the number of records changed in each session that held the text."""
    if not isinstance(text, str) or not _LEAST_CHARS <= len(text.strip()) <= _MOST_CHARS:
        raise BadInput(f"The text to forget must be {_LEAST_CHARS} to {_MOST_CHARS:,} characters long.")
    text = text.strip()
    store = connection.store
    forgotten = Forgotten(store)
    with connection.erasing():
        forms = stored_forms(text)
        for remains in sorted(set(_half_redacted(connection, text))):
            forms += stored_forms(remains)
        forms = list(dict.fromkeys(forms))
        # First, so that what is archived while this runs is kept clean too.
        forgotten.add(forms)
        connection.wait_for_writers()
        changed = _scrub_sessions(connection)
        _scrub_pins(store, forgotten)
        store.erase_values_if(lambda value: forgotten.is_in(value.decode(errors="replace")))
        connection.erase_damaged_records_holding(forms)
        purge(connection)
        if not keep_out:
            forgotten.drop(forms)
    _check_names(connection, text)
    return changed


def _half_redacted(connection: Connection, text: str) -> Iterator[str]:
    """The spellings in which redaction has replaced only a part of the text."""
    for pin in connection.store.pins():
        yield from remains_of(text, pin.rule)
    for info in connection.sessions():
        progress.report(f"Reading {info.name}")
        session = connection.session(info.name)
        for record in session.entry_records(set(session.entries_holding("[redacted "))):
            for stored in strings(record["block"]):
                yield from remains_of(text, stored)


def _scrub_sessions(connection: Connection) -> dict[str, int]:
    changed = {}
    for info in connection.sessions():
        progress.report(f"Scrubbing {info.name}")
        transcript = Transcript(connection, info.name)
        with keeping_out(transcript.forgotten), transcript.stored.writing():
            count = scrub(transcript)
        if count:
            changed[info.name] = count
    return changed


def _scrub_pins(store: Store, forgotten: Forgotten) -> None:
    old, new = [], []
    for pin in store.pins():
        if forgotten.is_in(pin.rule):
            old.append(pin)
            new.append(pin._replace(rule=forgotten.remove_from(pin.rule)))
    store.change_pins(add=new, remove=old)


def _check_names(connection: Connection, text: str) -> None:
    """Hosts find a session by its name and its project, so neither can be changed."""
    for info in connection.sessions():
        if text in info.name or text in (info.project or ""):
            raise BadInput(
                f"The text is gone from all messages, but it is part of the name or project of session {info.name}, "
                "which cannot be changed. To remove that too, forget the session and delete its file in `transcripts`, "
                "or its rows in PostgreSQL."
            )
