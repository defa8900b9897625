"""Commands that read the store."""

import json

import click

from pageout.formats import WIRES
from pageout.session import Session


@click.command()
@click.argument("name")
@click.option("--format", "wire", type=click.Choice(list(WIRES)), default="anthropic", show_default=True)
def export(name: str, wire: str) -> None:
    """Print a session's whole uncompacted history."""
    click.echo(json.dumps({"messages": Session(name).export(wire)}))
