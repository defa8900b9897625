"""`pageout forget` and `gc`."""

import sys

import click

from pageout.cli.output import json_option, print_json, say
from pageout.session import Session

_MEGABYTE = 2**20


@click.command()
@click.argument("session", required=False)
@click.option("--text", help="Remove this exact text from every session, and keep it out. - is standard input.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def forget(session: str | None, text: str | None, yes: bool, as_json: bool) -> None:
    """Remove a session, or a piece of text, from the archive, the checkpoints and the index.

    The host's own log is not touched, but what was forgotten is not read from it again.

    \b
    Examples:
      pageout forget billing
      pageout forget --text - < leaked-password.txt
    """
    if (session is None) == (text is None):
        raise click.UsageError("Give either a SESSION or --text.")
    if not yes and sys.stdin.isatty():
        click.confirm("This cannot be undone. Go on?", abort=True, err=True)
    if session is not None:
        _forget_session(session, as_json)
    elif text == "-":
        _forget_text(sys.stdin.read().strip("\ufeff\r\n"), as_json)
    elif text is not None:
        _forget_text(text, as_json)


def _forget_session(name: str, as_json: bool) -> None:
    removed = Session(name).forget()
    if as_json:
        print_json({"session": name, "entries": removed})
    else:
        say(f"Removed {removed:,} entries of {name}.")


def _forget_text(text: str, as_json: bool) -> None:
    changed = Session().forget_text(text)
    if as_json:
        print_json({"sessions": changed})
    else:
        say(f"Removed it from {sum(changed.values()):,} entries in {len(changed):,} sessions. It stays out.")


@click.command()
@click.option(
    "--older-than", "days", type=click.FloatRange(0), metavar="DAYS", help="Remove sessions unused this long."
)
@click.option(
    "--max-size", "megabytes", type=click.FloatRange(0), metavar="MB", help="Remove the oldest until the store fits."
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
    say(f"{verb} {len(names):,} sessions. The store takes {size / _MEGABYTE:,.1f} MB.", err=True)
