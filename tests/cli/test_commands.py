"""What holds for every command: help, errors and exit codes."""

import json

import click
import pytest

from pageout.cli import cli
from support.histories import user


def test_every_command_has_examples_in_its_help():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        assert f"pageout {name}" in cli.get_command(context, name).help.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "cause"),
    [
        (["compact", "missing.json"], "", 1, "missing.json"),
        (["compact"], "[{", 1, "not valid JSON"),
        (["compact", "--budget", "10"], json.dumps([user("word " * 500)]), 3, "Cannot fit"),
        (["compact", "--budget", "x"], "", 2, "--budget"),
        (["search", "walrus"], "", 1, "No match"),
        (["show", "po:1"], "", 1, "no session"),
        (["export", "nobody"], "", 1, "no session nobody"),
        (["config", "budget_tokens", "many"], "", 1, "whole number"),
        (["config", "budget_tokens", "900m"], "", 1, "Change the other first"),
        (["gc"], "", 2, "Nothing is removed by default"),
    ],
)
def test_a_failure_has_a_cause_and_an_exit_code(shell, arguments, stdin, code, cause):
    done = shell.pageout(*arguments, stdin=stdin, check=False)
    assert done.returncode == code
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_list_of_commands_cuts_no_summary_short(shell):
    commands = shell.pageout("--help").stdout.partition("Commands:")[2]
    assert "doctor" in commands
    assert "..." not in commands
