"""`pageout serve`."""

import gc

import click

from pageout.scopes import SCOPES


@click.command()
@click.option("--host", help="The host that starts the server. By default, the name that the client gives.")
@click.option(
    "--scope",
    type=click.Choice(SCOPES),
    help="Keep each conversation's tools within this scope. The host must say which conversation calls.",
)
@click.option("--http", "address", metavar="HOST:PORT", help="Serve tenants at /mcp. Each request needs a token.")
@click.option(
    "--drain",
    type=click.IntRange(0),
    default=2,
    show_default=True,
    metavar="SECONDS",
    help="With --http: after a signal to stop, go on serving this long while /healthz says 503.",
)
@click.option(
    "--grace",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    metavar="SECONDS",
    help="With --http: then wait at most this long for the calls in flight.",
)
def serve(host: str | None, scope: str | None, address: str | None, drain: int, grace: int) -> None:
    """Speak MCP on standard input and output, or over HTTP.

    \b
    Examples:
      pageout serve
      pageout serve --host codex
      pageout serve --http 127.0.0.1:8750
    """
    if address is None:
        _serve_stdio(host, scope)
        return
    if host or scope:
        raise click.UsageError("--http takes neither --host nor --scope. `pageout token create --confined` confines.")
    from pageout.mcp.service.listening import serve_http

    serve_http(address, drain, grace)


def _serve_stdio(host: str | None, scope: str | None) -> None:
    # Importing makes many objects and no garbage, so collecting meanwhile only delays the host.
    gc.disable()
    from pageout.mcp.server import serve as serve_stdio
    from pageout.mcp.sweeping import sweeping

    gc.freeze()
    gc.enable()
    with sweeping():
        serve_stdio(host, scope)
