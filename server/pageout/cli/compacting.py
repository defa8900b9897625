"""`pageout preview` and `compact`."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from pageout.archive.catch_up import FOLLOWS_LOG
from pageout.cli.inputs import (
    Input,
    Size,
    archive_log,
    current_project,
    format_option,
    opened_log,
    read_history,
    scratch_session,
    stored_session,
)
from pageout.cli.output import json_option, print_json, say
from pageout.cli.picture import print_preview
from pageout.logs.log import Log
from pageout.protocols import Store
from pageout.session import Session

if TYPE_CHECKING:
    from pageout.operations.compact import Compaction
    from pageout.operations.preview import Preview

CANNOT_FIT = 3

Command = Callable[..., None]
budget_option = click.option("--budget", "budget_tokens", type=Size(least=1), help="The most tokens afterwards.")
trigger_option = click.option("--trigger", "trigger_tokens", type=Size(least=0), help="Change nothing below this size.")
window_option = click.option(
    "--window", "window_tokens", metavar="TOKENS", help="The model's context window, for a size such as 60%."
)


def _plan_options(command: Command) -> Command:
    for option in (
        json_option,
        click.option(
            "--tool-output", metavar="TEXT", multiple=True, help="Marks user text that starts with it as tool output."
        ),
        format_option,
        click.option("--focus", help="What matters next."),
        click.option("--keep", metavar="REF", multiple=True, help="Keep this entry whole. May be repeated."),
        click.option("--mode", type=click.Choice(["auto", "prune"]), help="prune only cuts old results to one line."),
        click.option("--keep-steps", type=click.IntRange(0), help="The newest steps to keep whole. Default: 4."),
        window_option,
        trigger_option,
        budget_option,
    ):
        command = option(command)
    return command


def _for(history: Input, options: dict[str, Any]) -> dict[str, Any]:
    """A person who asks, and names no size, means now."""
    now = {"trigger_tokens": 0} if options["trigger_tokens"] is None and options["budget_tokens"] is None else {}
    return options | now | {"reserve_tokens": history.reserve}


def _session(name: str | None) -> Session:
    return Session(name, project=current_project(Session().sessions()), host="command line")


def _session_for(log: Log, name: str | None, store: Store | None = None) -> Session:
    """The session that `import` would give a host's log."""
    return Session(name or log.session, project=log.project, host=log.host, store=store)


def _compact(log: Log, name: str | None, options: dict[str, Any]) -> tuple[Input, "Compaction"]:
    """A host's log is imported first, since only it tells who wrote what."""
    from pageout.operations.compact import DRIVEN_BY_LOOP

    if not log.host:
        history = read_history(log)
        return history, _session(name).compact(history.messages, **_for(history, options))
    session = _session_for(log, name)
    # One command does not decide who drives the session: its host may go on with it, or a loop with the output.
    drivers = {key: session.recall(key) for key in (FOLLOWS_LOG, DRIVEN_BY_LOOP)}
    history = archive_log(session, log)
    result = session.compact(history.messages, **_for(history, options))
    for key, value in drivers.items():
        session.remember(key, value)
    return history, result


def _preview(file: str | None, name: str | None, options: dict[str, Any]) -> "Preview":
    if file is None:
        return stored_session(name).prune_preview(**options)
    with opened_log(file) as log:
        if not log.host:
            history = read_history(log)
            return _session(name).prune_preview(history.messages, **_for(history, options))
        with scratch_session(log.session) as scratch:
            scratch.change_pins(add=Session().pins())
            session = _session_for(log, name, scratch.store)
            history = archive_log(session, log)
            return session.prune_preview(history.messages, **_for(history, options))


@click.command()
@click.argument("file", required=False)
@click.option("--session", metavar="NAME", help="Without FILE, the default is the newest session of this project.")
@click.option("--items", type=click.IntRange(0), default=12, show_default=True, help="How many items to list.")
@_plan_options
def preview(file: str | None, session: str | None, items: int, as_json: bool, **options: Any) -> None:
    """Show what a compaction would keep and drop. Stores nothing.

    FILE is messages as JSON or a host's log; - is standard input. Without it, a stored session is previewed.

    \b
    Examples:
      pageout preview
      pageout preview history.json --budget 16000
    """
    found = _preview(file, session, options)
    if as_json:
        print_json(found)
    else:
        print_preview(found, items)
    sys.exit(CANNOT_FIT if found.status == "cannot_fit" else 0)


@click.command()
@click.argument("file", default="-")
@click.option("--session", metavar="NAME", help="Default: a log's own, that of the checkpoint in FILE, or a new one.")
@click.option("--notes", help="A summary to store with the checkpoint.")
@_plan_options
def compact(file: str, session: str | None, as_json: bool, **options: Any) -> None:
    """Archive a history and print it compacted, in the shape it came in.

    FILE is messages as JSON, a request body or a host's log; the default is standard input. With no size given, the
    history is halved, to at most budget_tokens. Exits with 3, and prints it unchanged, if it cannot fit.

    \b
    Examples:
      pageout compact history.json --budget 16000 > smaller.json
      cat request.json | pageout compact --session billing --trigger 60000
    """
    if file == "-" and sys.stdin.isatty():
        raise click.UsageError("Give a FILE, or pipe a history in.")
    with opened_log(file) as log:
        history, result = _compact(log, session, options)
    print_json(result.structured() if as_json else history.with_messages(result.messages), indent=None)
    say(result.line, err=True)
    sys.exit(CANNOT_FIT if result.status == "cannot_fit" else 0)
