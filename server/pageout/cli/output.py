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
    return _STEERING.sub(lambda match: ascii(match[0])[1:-1], text)


def say(text: object = "", err: bool = False) -> None:
    click.echo(printable(str(text)), err=err)


def print_json(value: Any, indent: int | None = 2) -> None:
    click.echo(json.dumps(value, indent=indent, default=_plain))


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    """Numbers align right. The last column is not padded, so a long one wraps instead of being cut."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    numeric = [isinstance(cell, int) or str(cell).endswith("%") for cell in rows[0]] if rows else [False] * len(columns)
    for index, row in enumerate([columns, *cells]):
        padded = (
            cell.rjust(w) if right else cell.ljust(w) for cell, w, right in zip(row, widths, numeric, strict=True)
        )
        click.secho("  ".join(padded).rstrip(), bold=not index)
