"""`pageout copy-store`."""

from dataclasses import asdict
from pathlib import Path

import click

from pageout.cli.output import json_option, print_json, say
from pageout.errors import BadInput
from pageout.setting_values import shown_url
from pageout.settings import load_settings
from pageout.stores import open_database


@click.command("copy-store")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--tenant", help="Copy only your own data, into this tenant.")
@json_option
def copy_store(folder: Path | None, tenant: str | None, as_json: bool) -> None:
    """Copy a local store, with its tenants and tokens, into the PostgreSQL database of the setting `store`.

    FOLDER is the local store, if it is not your usual one. It is only read. The command can be interrupted and run
    again. It overwrites nothing, and exits with 1 if it had to leave something out.

    \b
    Examples:
      PAGEOUT_STORE=postgresql://pageout@db/pageout pageout copy-store
      pageout copy-store /backups/pageout --tenant acme
    """
    settings = load_settings()
    if not settings.store:
        raise BadInput("Name the database to copy into: set PAGEOUT_STORE=postgresql://USER@HOST/DATABASE.")
    if settings.tenant and tenant is None:
        raise BadInput(
            f"The setting tenant is {settings.tenant}. Pass --tenant to copy your own data into a tenant, "
            "or unset it to copy the whole store."
        )
    database = open_database(settings)
    from pageout.stores import copying

    copied = copying.copy_store((folder or settings.home).absolute(), database, tenant)
    if as_json:
        print_json(asdict(copied))
    else:
        say(
            f"Copied {copied.sessions:,} sessions and {copied.tokens:,} tokens to {shown_url(settings.store)}. "
            f"Already there: {copied.already_there:,} sessions. Named tenants: {copied.tenants:,}."
        )
        for sentence in copied.left_out:
            say(f"Left out: {sentence}", err=True)
    if copied.left_out:
        raise click.exceptions.Exit(1)
