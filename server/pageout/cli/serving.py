"""`pageout serve`."""

import gc

import click

from pageout.cli.collector import collect_rarely
from pageout.scopes import SCOPES


@click.command()
@click.option("--host", help="The host that starts the server. By default, the name that the client gives.")
@click.option(
    "--scope",
    type=click.Choice(SCOPES),
    help="Keep each conversation's tools within this scope. The host must say which conversation calls.",
)
def serve(host: str | None, scope: str | None) -> None:
    """Speak MCP on standard input and output.

    \b
    Examples:
      pageout serve
      pageout serve --host codex
    """
    # Importing makes many objects and no garbage, so collecting meanwhile only delays the host.
    gc.disable()
    from pageout.mcp.server import serve as serve_stdio
    from pageout.mcp.sweeping import sweeping

    gc.freeze()
    collect_rarely()
    gc.enable()
    with sweeping():
        serve_stdio(host, scope)
