"""Printing. Transcript text must stay text, so nothing in it may act as markup or steer the terminal."""

import json
import re
from dataclasses import asdict, is_dataclass
from typing import Any

import click

_STEERING = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
session_option = click.option("--session", metavar="NAME", help="Default: the newest session of this project.")


def printable(text: str) -> str:
    """The text with an escape for each character that could steer a terminal."""
    return _STEERING.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: object = "", err: bool = False) -> None:
    click.echo(printable(str(text)), err=err)


def print_json(value: Any, indent: int | None = 2) -> None:
    click.echo(json.dumps(value, indent=indent, default=_json_value))


def _json_value(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return str(value)


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    """Print a table in which numbers align right. The last column is not padded, so a long one wraps."""
    lines = [columns]
    for row in rows:
        lines.append(list(map(_cell_text, row)))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns_right = [False] * len(columns)
    if rows:
        aligns_right = list(map(_is_number, rows[0]))
    for index, line in enumerate(lines):
        click.secho(_align(line, widths, aligns_right), bold=index == 0)


def _cell_text(cell: object) -> str:
    if isinstance(cell, int):
        return f"{cell:,}"
    return printable(str(cell))


def _is_number(cell: object) -> bool:
    return isinstance(cell, int) or str(cell).endswith("%")


def _align(cells: list[str], widths: list[int], aligns_right: list[bool]) -> str:
    padded = []
    for cell, width, right in zip(cells, widths, aligns_right, strict=True):
        if right:
            padded.append(cell.rjust(width))
        else:
            padded.append(cell.ljust(width))
    return "  ".join(padded).rstrip()


def count_of(number: int, singular: str, plural: str) -> str:
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural}"
