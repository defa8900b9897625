"""`pageout archive`."""

from pathlib import Path

import click

from pageout.cli.configuring import change_setting
from pageout.cli.inputs import sessions_here
from pageout.cli.output import json_option, print_json, say
from pageout.errors import BadInput
from pageout.hosts.sweep import sweep
from pageout.hosts.sweep_state import note_settings
from pageout.session import Session
from pageout.settings import Settings, load_settings


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"]), required=False, metavar="[on|off]")
@click.option("--all", "everywhere", is_flag=True, help="For every project, not only this one.")
@json_option
def archive(switch: str | None, everywhere: bool, as_json: bool) -> None:
    """Archive what the installed hosts have logged, or turn that off or on.

    Hooks and the server do this by themselves. Where it is off, a session is archived only when it compacts or calls
    one of Pageout's tools.

    \b
    Examples:
      pageout archive
      pageout archive off
      pageout archive off --all
    """
    if everywhere and not switch:
        raise click.UsageError("--all goes with on or off.")
    added = 0
    if not switch:
        added = sweep()
    elif everywhere:
        change_setting("auto_archive", switch)
    else:
        _switch_project(switch)
    settings = load_settings()
    hosts = sorted(note_settings(settings).installed)
    if as_json:
        print_json(
            {"added": added, "hosts": hosts, "on": settings.auto_archive, "except": settings.auto_archive_except}
        )
        return
    if not switch:
        say(f"New entries: {added:,}.")
    say(_status(settings, hosts))


def _switch_project(switch: str) -> None:
    project = sessions_here()[0]
    if not project:
        raise BadInput("This folder is no project. Run it inside one, or pass --all.")
    folders = []
    for folder in load_settings().auto_archive_except:
        if Session(project=Path(folder).expanduser()).project != project:
            folders.append(folder)
    if switch == "off":
        folders.append(project)
    change_setting("auto_archive_except", folders)


def _status(settings: Settings, hosts: list[str]) -> str:
    if not settings.auto_archive:
        return "Archiving is off in every project. Turn it on with `pageout archive on --all`."
    status = f"Every session is archived to its end in {', '.join(hosts)}."
    if not hosts:
        status = "Archiving is on, but in no host yet. Run `pageout install HOST`."
    for folder in settings.auto_archive_except:
        status += f"\nIt is off in {folder}."
    return status
