"""The command line. Each command is imported only when it is run, so that `serve` starts fast."""

import sys
from importlib import import_module
from typing import Any

import click

from pageout.cli.output import printable
from pageout.errors import PageoutError

_COMMANDS = {
    "install": "setup.install",
    "uninstall": "setup.uninstall",
    "doctor": "setup.doctor",
    "status": "status.status",
    "serve": "serving.serve",
    "token": "tenants.token",
    "tenant": "tenants.tenant",
    "preview": "compacting.preview",
    "compact": "compacting.compact",
    "replay": "replaying.replay",
    "report": "browsing.report",
    "search": "browsing.search",
    "show": "browsing.show",
    "sessions": "browsing.sessions",
    "checkpoints": "browsing.checkpoints",
    "pin": "pinning.pin",
    "unpin": "pinning.unpin",
    "archive": "archiving.archive",
    "import": "importing.import_logs",
    "export": "browsing.export",
    "forget": "forgetting.forget",
    "gc": "forgetting.gc",
    "copy-store": "copying.copy_store",
    "config": "configuring.config",
}


class _Commands(click.Group):
    """Loads commands on demand, prints expected errors as one line, and logs crashes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module, _, name = _COMMANDS[cmd_name].partition(".")
        command: click.Command = getattr(import_module(f"pageout.cli.{module}"), name)
        # Click would cut a summary that is longer than one line.
        command.short_help = command.get_short_help_str(limit=sys.maxsize)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except (PageoutError, OSError) as error:
            raise click.ClickException(printable(str(error))) from None
        except Exception as error:
            from pageout.error_log import log_error

            log_error(error, "command", ctx.invoked_subcommand or "")
            raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pageout")
def cli() -> None:
    """Keep an agent's context small, and archive what is dropped so that it can be searched.

    A host is the program that runs your agent. Past a size called the trigger, Pageout compacts the history down to
    the budget, and a checkpoint takes the place of the older part. A step is one turn of the model with its results.
    A ref, such as po:12, is the address of an archived original.

    \b
    Examples:
      pageout install claude-code
      pageout replay
      pageout search "replica port"
    """
