"""`pageout status`."""

from collections import Counter

import click

from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.cli.inputs import sessions_here
from pageout.cli.output import json_option, print_json, say
from pageout.hosts import HOST_NAMES
from pageout.install.doctor import is_installed
from pageout.protocols import Connection
from pageout.session import Session


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Add up every project.")
@json_option
def status(everywhere: bool, as_json: bool) -> None:
    """Show the hosts, the sizes in force, and this project's totals. `pageout doctor` checks that all works.

    \b
    Examples:
      pageout status
      pageout status --all --json
    """
    session = Session()
    settings = session.settings
    hosts = [host for host in HOST_NAMES if is_installed(host)]
    project, infos = sessions_here(everywhere)
    totals = Counter(sessions=len(infos), entries=sum(info.entry_count for info in infos))
    totals.update(compactions=0, tokens_freed=0)
    if infos:
        totals.update(session.store.run(lambda connection: _compactions(connection, infos)))
    if as_json:
        in_force = {name: getattr(settings, name) for name in ("trigger_tokens", "budget_tokens", "auto_compact")}
        print_json({"hosts": hosts, **in_force, "home": settings.home, "project": project, **totals})
        return
    say(f"Installed in: {', '.join(hosts) or 'no host yet. Try `pageout install --help`'}.")
    if settings.auto_compact:
        say(f"It compacts by itself at {settings.trigger_tokens:,} tokens, down to {settings.budget_tokens:,}.")
    else:
        say(f"Automatic compaction is off. When asked, it compacts down to {settings.budget_tokens:,} tokens.")
    say(f"The store is {settings.home}.\n\nIn {project or 'all projects'}:")
    for name, count in totals.items():
        say(f"{count:>13,}  {name.replace('_', ' ')}")


def _compactions(connection: Connection, infos: list[SessionInfo]) -> Counter[str]:
    """Those that wrote a checkpoint."""
    totals: Counter[str] = Counter()
    for info in infos:
        for record in Transcript(connection, info.name).stored.checkpoints():
            if "tokens" in record:
                before, after = record["tokens"]
                totals.update(compactions=1, tokens_freed=before - after)
    return totals
