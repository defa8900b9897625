"""`pageout status`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.cli.inputs import sessions_here
from pageout.cli.output import json_option, print_json, say
from pageout.compaction.sizes import in_words
from pageout.hosts import HOST_NAMES
from pageout.hosts.switches import is_off_in_host
from pageout.install.doctor import is_installed
from pageout.protocols import Connection
from pageout.session import Session
from pageout.settings import Settings

_TIMING = ("trigger_tokens", "budget_tokens", "auto_compact", "compact_after_pause")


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
    session = Session(project=Path.cwd())
    settings = session.settings
    hosts = [host for host in HOST_NAMES if is_installed(host)]
    project, infos = sessions_here(everywhere)
    totals = Counter(sessions=len(infos), entries=sum(info.entry_count for info in infos))
    totals.update(compactions=0, tokens_freed=0)
    if infos:
        totals.update(session.store.run(lambda connection: _compactions(connection, infos)))
    if as_json:
        in_force = {name: settings.choice(name).value for name in _TIMING}
        sources = {name: settings.choice(name).source for name in _TIMING}
        about = {"hosts": hosts, **in_force, "sources": sources, "home": settings.home, "project": project}
        print_json({**about, "store": settings.choice("store").value, "tenant": settings.tenant, **totals})
        return
    say(f"Installed in: {', '.join(hosts) or 'no host yet. Try `pageout install --help`'}.")
    for line in _timing_lines(settings, hosts):
        say(line)
    say(f"The store is {settings.store_place}.\n\nIn {project or 'all projects'}:")
    for name, count in totals.items():
        say(f"{count:>13,}  {name.replace('_', ' ')}")


def _timing_lines(settings: Settings, hosts: list[str]) -> Iterator[str]:
    trigger, budget = (settings.choice(name).value for name in ("trigger_tokens", "budget_tokens"))
    if settings.auto_compact:
        yield f"It compacts by itself at {in_words(trigger)}, down to {in_words(budget)}, or sooner in a small window."
    else:
        yield f"Automatic compaction is off. When asked, it compacts down to {in_words(budget)}."
    if isinstance(trigger, str) or isinstance(budget, str):
        yield f"Where the window is not known: at {settings.trigger_tokens:,}, down to {settings.budget_tokens:,}."
    for name in _TIMING:
        if name in settings.choices:
            yield f"  {name} is from {settings.choices[name].source}."
    for host in hosts:
        if settings.auto_compact and is_off_in_host(host, Path.cwd()):
            yield f"In {host} it compacts only when asked, since that host's own automatic compaction is off."


def _compactions(connection: Connection, infos: list[SessionInfo]) -> Counter[str]:
    """Those that wrote a checkpoint."""
    totals: Counter[str] = Counter()
    for info in infos:
        for record in Transcript(connection, info.name).stored.checkpoints():
            if "tokens" in record:
                before, after = record["tokens"]
                totals.update(compactions=1, tokens_freed=before - after)
    return totals
