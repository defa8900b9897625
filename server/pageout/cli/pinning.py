"""`pageout pin` and `unpin`."""

import sys

import click

from pageout.archive.records import Pin
from pageout.cli.inputs import sessions_here, stored_session
from pageout.cli.output import json_option, print_json, print_table, say
from pageout.errors import BadInput
from pageout.operations.pins import checked_rule, pins_named, place_of
from pageout.session import Session

_session = click.option("--session", metavar="NAME", help="For this session only.")
_everywhere = click.option("--all", "everywhere", is_flag=True, help="For every project.")


@click.command()
@click.argument("rule", required=False)
@_session
@_everywhere
@json_option
def pin(rule: str | None, session: str | None, everywhere: bool, as_json: bool) -> None:
    """Pin a rule into every checkpoint of this project. Without RULE, list the pins.

    Only `pageout unpin` removes it: no model can.

    \b
    Examples:
      pageout pin "Never push to main."
      pageout pin "Leave the schema alone." --session billing
    """
    project = sessions_here(everywhere)[0]
    if rule is not None:
        text = checked_rule(sys.stdin.read() if rule == "-" else rule)
        if not (project or session or everywhere):
            raise BadInput("This folder is no project. Run it inside one, or pass --session or --all.")
        new = Pin(text, project)
        if session:
            new = Pin(text, session=stored_session(session).name)
        Session().change_pins(add=[new])
    _list(_pins_here(session, everywhere), as_json)


@click.command()
@click.argument("rule")
@_session
@_everywhere
@json_option
def unpin(rule: str, session: str | None, everywhere: bool, as_json: bool) -> None:
    """Remove a pinned rule, by its text or by its number in the list that `pageout pin` prints.

    \b
    Examples:
      pageout unpin 2
      pageout unpin "Never push to main."
    """
    pins = _pins_here(session, everywhere)
    matches = pins_named(rule, pins)
    if not matches:
        raise BadInput("No such rule is pinned here. `pageout pin` lists the pins.")
    Session().change_pins(remove=matches)
    _list(_pins_here(session, everywhere), as_json)


def _pins_here(session: str | None, everywhere: bool) -> list[Pin]:
    pins = Session().pins()
    if everywhere:
        return pins
    project, sessions = sessions_here()
    names: list[str | None] = [None, *(info.name for info in sessions)]
    if session:
        names = [Session().other(session).name]
    here = []
    for one in pins:
        if any(one.applies_to(project, name) for name in names):
            here.append(one)
    return here


def _list(pins: list[Pin], as_json: bool) -> None:
    if as_json:
        print_json(list(map(Pin._asdict, pins)))
    elif pins:
        print_table(["", "for", "rule"], [[number, place_of(one), one.rule] for number, one in enumerate(pins, 1)])
    else:
        say("No rule is pinned here.", err=True)
