"""`pageout serve`."""

import click


@click.command()
@click.option("--host", help="The host that starts the server. By default, the name that the client gives.")
def serve(host: str | None) -> None:
    """Speak MCP on standard input and output.

    \b
    Examples:
      pageout serve
      pageout serve --host codex
    """
    from pageout.tools.server import serve as serve_stdio

    serve_stdio(host)
