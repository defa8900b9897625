"""What `pageout install` does and says about archiving: every session from now on, and the past if the user wants."""

import sys

import click

from pageout.cli.output import say
from pageout.hosts import host_named
from pageout.hosts.sweep_state import note_installed
from pageout.settings import load_settings


def start_archiving(host: str) -> None:
    if not host_named(host).names_callers:
        return
    try:
        note_installed(host)
    except OSError as error:
        say(f"The store cannot be written, so nothing is archived: {error}. Mend that and install again.", err=True)


def archiving_notes(host: str) -> list[str]:
    # Only such a host lets Pageout see its conversations.
    if not host_named(host).names_callers:
        return []
    settings = load_settings()
    notes = [
        f"From now on every session is archived to its end, in {settings.store_place}, with secrets redacted. "
        "Turn that off for one project with `pageout archive off` in its folder, or with `pageout archive off --all`."
    ]
    if not settings.auto_archive:
        notes = ["Archiving every session is off. Turn it on with `pageout archive on --all`."]
    if _has_past(host):
        notes.append(f"To make earlier sessions searchable too, run `pageout import {host}`.")
    return notes


def offer_import(host: str) -> None:
    """Ask a person at a terminal. A script is never held up."""
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty()
    if not is_interactive or not _has_past(host) or not load_settings().auto_archive:
        return
    if click.confirm("\nImport the earlier sessions of all projects now?"):
        from pageout.cli.importing import import_logs

        click.get_current_context().invoke(import_logs, sources=(host,))


def _has_past(host: str) -> bool:
    return any(host_named(host).log_files())
