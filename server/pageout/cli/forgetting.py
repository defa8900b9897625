"""`pageout forget` and `gc`."""

import sys

import click

from pageout.cli.output import json_option, print_json, say
from pageout.operations.forget import collect, forget_session, forget_text, store_bytes
from pageout.settings import default_home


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
        removed = forget_session(default_home(), session)
        print_json({"session": session, "entries": removed}) if as_json else say(
            f"Removed {removed:,} entries of {session}."
        )
        return
    changed = forget_text(default_home(), sys.stdin.read().strip("\ufeff\r\n") if text == "-" else text or "")
    line = f"Removed it from {sum(changed.values()):,} entries in {len(changed):,} sessions. It stays out."
    print_json({"sessions": changed}) if as_json else say(line)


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
    home = default_home()
    names = collect(home, days, None if megabytes is None else int(megabytes * 2**20), dry_run)
    if as_json:
        print_json({"removed": names, "dry_run": dry_run, "bytes": store_bytes(home)})
        return
    for name in names:
        say(name)
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {len(names):,} sessions. The store takes {store_bytes(home) / 2**20:,.1f} MB.", err=True)
