"""`pageout forget` and `gc`."""

import codecs
import math
import sys
from contextlib import suppress

import click

from pageout.cli.output import count_of, json_option, print_json, say
from pageout.errors import BadInput, StoreError
from pageout.hosts import host_named
from pageout.hosts.sweep import sweep
from pageout.session import Session

_MEGABYTE = 2**20
_GUESSABLE_CHARS = 16


@click.command()
@click.argument("session", required=False)
@click.option("--text", help="Remove this exact text from every session, and keep it out. - is standard input.")
@click.option(
    "--keep-out/--no-keep-out",
    default=True,
    help="Keep a hash of the text, so that it is never archived again. A short text can be guessed from it.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def forget(session: str | None, text: str | None, keep_out: bool, yes: bool, as_json: bool) -> None:
    """Remove a session, or a piece of text, from the archive, the checkpoints and the index.

    The host's own log is not touched, but what was forgotten is not read from it again.

    \b
    Examples:
      pageout forget billing
      pageout forget --text - < leaked-password.txt
    """
    if (session is None) == (text is None):
        raise click.UsageError("Give either a SESSION or --text.")
    if session is not None and not keep_out:
        raise click.UsageError("--no-keep-out goes with --text.")
    # What a killed host left unread would otherwise be archived after it was to be forgotten.
    with suppress(StoreError):
        sweep()
    if session is not None:
        session = Session().other(session).name
    if not yes and sys.stdin.isatty():
        click.confirm("This cannot be undone. Go on?", abort=True, err=True)
    if session is not None:
        _forget_session(session, as_json)
    elif text == "-":
        _forget_text(_decode(sys.stdin.buffer.read()), keep_out, as_json)
    elif text is not None:
        _forget_text(text, keep_out, as_json)


def _decode(data: bytes) -> str:
    """Windows PowerShell writes files in UTF-16. A text that is read wrongly would match nothing."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    with suppress(UnicodeError):
        text = data.decode(encoding)
        if "\0" not in text:
            return text
    raise BadInput("Standard input is neither UTF-8 nor UTF-16 with a byte order mark. Nothing was removed.")


def _read_rest_of_log(session: Session) -> None:
    """Rows that were not read yet would be new to the next compaction, and be archived then."""
    for info in session.sessions():
        if info.name == session.name and info.host:
            caller = host_named(info.host).caller({}, info.name)
            if caller and caller.log:
                session.catch_up(caller.log)


def _forget_session(name: str, as_json: bool) -> None:
    session = Session(name)
    try:
        _read_rest_of_log(session)
    except (BadInput, OSError) as error:
        say(f"The host's log cannot be read, so its newest rows may be archived later: {error}", err=True)
    removed = session.forget()
    if as_json:
        print_json({"session": name, "entries": removed})
    else:
        say(f"Removed {count_of(removed, 'entry', 'entries')} of {name}.")


def _forget_text(text: str, keep_out: bool, as_json: bool) -> None:
    changed = Session().forget_text(text, keep_out=keep_out)
    if as_json:
        print_json({"sessions": changed})
        return
    outlook = "It stays out." if keep_out else "It is archived again if a host sends it again."
    entries = count_of(sum(changed.values()), "entry", "entries")
    say(f"Removed it from {entries} in {count_of(len(changed), 'session', 'sessions')}. {outlook}")
    if keep_out and len(text.strip()) < _GUESSABLE_CHARS:
        say(
            "So short a text can be guessed from the hash that keeps it out. "
            "To remove that too, run this again with --no-keep-out.",
            err=True,
        )


@click.command()
@click.option(
    "--older-than", "days", type=click.FloatRange(0), metavar="DAYS", help="Remove sessions unused this long."
)
@click.option(
    "--max-size", "megabytes", type=click.FloatRange(0), metavar="MB", help="Remove the least used until it fits."
)
@click.option("--dry-run", is_flag=True, help="List them and remove nothing.")
@json_option
def gc(days: float | None, megabytes: float | None, dry_run: bool, as_json: bool) -> None:
    """Remove old sessions of every project. Their refs then say "expired".

    \b
    Examples:
      pageout gc --older-than 90 --dry-run
      pageout gc --max-size 500
    """
    if days is None and megabytes is None:
        raise click.UsageError("Give --older-than or --max-size. Nothing is removed by default.")
    if megabytes is not None and not math.isfinite(megabytes):
        raise click.UsageError("--max-size must be a number of megabytes.")
    max_bytes = None if megabytes is None else int(megabytes * _MEGABYTE)
    session = Session()
    names = session.collect_garbage(days=days, max_bytes=max_bytes, dry_run=dry_run)
    size = session.store_bytes()
    if as_json:
        print_json({"removed": names, "dry_run": dry_run, "bytes": size})
        return
    for name in names:
        say(name)
    verb = "Would remove" if dry_run else "Removed"
    sessions = count_of(len(names), "session", "sessions")
    say(f"{verb} {sessions}. The store takes {size / _MEGABYTE:,.1f} MB.", err=True)
