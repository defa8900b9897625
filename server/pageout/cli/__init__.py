"""The command line. Each command is imported only when it is run, so that `serve` starts fast."""

from importlib import import_module
from typing import Any

import click

from pageout.errors import PageoutError

_COMMANDS = {
    "serve": "serving.serve",
    "install": "setup.install",
    "uninstall": "setup.uninstall",
    "doctor": "setup.doctor",
    "import": "importing.import_logs",
    "export": "browsing.export",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(".")
        command: click.Command = getattr(import_module(f"pageout.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PageoutError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pageout")
def cli() -> None:
    """Context compaction and memory paging for agents."""
