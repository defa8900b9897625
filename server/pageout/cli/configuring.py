"""`pageout config`."""

import os

import click
import tomlkit

from pageout import files
from pageout.cli.output import json_option, print_json, print_table, say
from pageout.compaction.sizes import sizes_for_settings
from pageout.errors import BadInput
from pageout.settings import DEFAULTS, Settings, default_home, load_settings, parse_setting, read_file


@click.command()
@click.argument("name", required=False, type=click.Choice(list(DEFAULTS)), metavar="[NAME]")
@click.argument("value", required=False)
@click.option("--unset", is_flag=True, help="Go back to the default.")
@json_option
def config(name: str | None, value: str | None, unset: bool, as_json: bool) -> None:
    """Show the settings, or change one.

    \b
    Examples:
      pageout config
      pageout config trigger_tokens 120000
      pageout config auto_compact false
      pageout config trigger_tokens --unset
    """
    if unset and (name is None or value is not None):
        raise click.UsageError("--unset takes a NAME and no VALUE.")
    if name and (unset or value is not None):
        change_setting(name, value)
    settings = load_settings()
    values = {key: getattr(settings, key) for key in DEFAULTS}
    if name and as_json:
        print_json({name: values[name]})
    elif name:
        say(_as_toml(values[name]).strip('"'))
    elif as_json:
        print_json({**values, "home": settings.home})
    else:
        rows: list[list[object]] = [[key, _as_toml(values[key]), _as_toml(DEFAULTS[key])] for key in DEFAULTS]
        print_table(["setting", "value", "default"], rows)
        say(f"\nThe store is {settings.home}, and the settings are in its {settings.file.name}.")


def _as_toml(value: object) -> str:
    return str(tomlkit.item(value).as_string())


def change_setting(name: str, value: object) -> None:
    """Save a setting in the file. None removes it."""
    file = Settings(default_home()).file
    read_file(file)
    document = tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    if value is None:
        document.pop(name, None)
    else:
        document[name] = parse_setting(name, value, "config")
    trigger, budget = (
        parse_setting(key, document.get(key, DEFAULTS[key]), str(file)) for key in ("trigger_tokens", "budget_tokens")
    )
    try:
        sizes_for_settings(trigger, budget, Settings(default_home()).sizes)
    except BadInput as error:
        raise BadInput(f"{error} Change the other first.") from None
    files.write_whole(file, [tomlkit.dumps(document).encode()])
    variable = f"PAGEOUT_{name.upper()}"
    if os.environ.get(variable):
        say(f"Saved, but {variable} is set and overrides it.", err=True)
    if name == "summariser" and document.get(name):
        say(
            "From now on, each span that is dropped is sent to the summariser's model, with secrets redacted.", err=True
        )
