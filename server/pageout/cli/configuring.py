"""`pageout config`."""

import os
from typing import Any

import click
import tomlkit

from pageout import files
from pageout.cli.inputs import current_project
from pageout.cli.output import json_option, print_json, print_table, say
from pageout.errors import BadInput
from pageout.install import replaces_history
from pageout.projects import folders_holding
from pageout.settings import (
    DEFAULTS,
    PROJECTS,
    Settings,
    check_sizes_in,
    default_home,
    load_settings,
    parse_project_setting,
    parse_setting,
    project_tables,
    read_file,
)

_IN_CODEXS_SETTINGS = ("trigger_tokens", "auto_compact")


@click.command()
@click.argument("name", required=False, type=click.Choice(list(DEFAULTS)), metavar="[NAME]")
@click.argument("value", required=False)
@click.option("--project", "for_project", is_flag=True, help="Change it only for this project and its worktrees.")
@click.option("--unset", is_flag=True, help="Go back to the default, or with --project to your general setting.")
@json_option
def config(name: str | None, value: str | None, for_project: bool, unset: bool, as_json: bool) -> None:
    """Show the settings in force here, or change one.

    \b
    Examples:
      pageout config
      pageout config trigger_tokens 120k
      pageout config --project trigger_tokens 60%
      pageout config auto_compact false
      pageout config trigger_tokens --unset
    """
    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a NAME and no VALUE.")
    if name and (unset or value is not None):
        change_setting(name, value, _this_project() if for_project else None)
    settings = load_settings(project=os.curdir)
    choices = {key: settings.choice(key) for key in DEFAULTS}
    if name and as_json:
        print_json({name: choices[name].value})
    elif name:
        say(_as_toml(choices[name].value).strip('"'))
    elif as_json:
        values = {key: choice.value for key, choice in choices.items()}
        sources = {key: choice.source for key, choice in choices.items()}
        print_json({**values, "home": settings.home, "sources": sources})
    else:
        rows: list[list[object]] = []
        for key, choice in choices.items():
            rows.append([key, _as_toml(choice.value), _as_toml(DEFAULTS[key]), choice.source])
        print_table(["setting", "value", "default", "from"], rows)
        say(f"\nThe store is {settings.store_place}, and the settings are in {settings.file}.")


def _this_project() -> str:
    project = current_project([])
    if not project:
        raise BadInput("This folder is no project. Run it inside one, or leave --project out.")
    return project


def _as_toml(value: object) -> str:
    return str(tomlkit.item(value).as_string())


def change_setting(name: str, value: object, project: str | None = None) -> None:
    """Save a setting, and say what follows from it."""
    save_setting(name, value, project)
    _tell_what_follows(name, project)
    if name == "summariser" and value is not None and parse_setting(name, value, "config"):
        say(
            "From now on, each span that is dropped is sent to the summariser's model, with secrets redacted.", err=True
        )


def save_setting(name: str, value: object, project: str | None = None) -> None:
    """Save a setting in the file, for one project or for all. None removes it."""
    file = Settings(default_home()).file
    tables = project_tables(read_file(file), file)
    document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    if project:
        _change_for_project(document, _key_of(project, list(tables)), name, value)
    elif value is None:
        document.pop(name, None)
    else:
        document[name] = parse_setting(name, value, "config")
    if name in ("trigger_tokens", "budget_tokens"):
        check_sizes_in(document.unwrap(), file)
    files.write_whole(file, [tomlkit.dumps(document).encode()])


def _key_of(project: str, keys: list[str]) -> str:
    """The user may have written the same folder in another way."""
    for key in folders_holding(project, keys):
        if folders_holding(key, [project]):
            return key
    return project


def _change_for_project(document: Any, project: str, name: str, value: object) -> None:
    tables = document.setdefault(PROJECTS, tomlkit.table(is_super_table=True))
    table = tables.setdefault(project, tomlkit.table())
    if value is None:
        table.pop(name, None)
    else:
        table[name] = parse_project_setting(name, value, "config")
    if not table:
        del tables[project]
    if not document.get(PROJECTS):
        document.pop(PROJECTS, None)


def _tell_what_follows(name: str, project: str | None) -> None:
    source = load_settings(project=os.curdir).choice(name).source
    if source.startswith("PAGEOUT_"):
        say(f"Saved, but {source} is set and overrides it.", err=True)
    elif source.startswith("project ") and not project:
        say(f"Saved, but here the setting of {source} overrides it.", err=True)
    if name not in _IN_CODEXS_SETTINGS or not _codex_holds_the_trigger():
        return
    if project:
        say("Codex keeps one trigger for all projects, so this does not change when it compacts.", err=True)
    else:
        say("Codex keeps the trigger in its own settings: run `pageout install codex --replace-history`.", err=True)


def _codex_holds_the_trigger() -> bool:
    try:
        return replaces_history("codex")
    except BadInput:
        # `doctor` reports a file of Codex's that cannot be read.
        return False
