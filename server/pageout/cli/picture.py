"""Print a compaction's preview as a bar chart and a table."""

import click

from pageout.cli.output import print_table, say
from pageout.operations.preview import Preview

_KIND_WIDTH = 14
_NUMBER_WIDTH = 9
_BAR_WIDTH = 26
_DESCRIPTION_CHARS = 60
_COLOURS = {
    "tool results": "blue",
    "tool calls": "cyan",
    "checkpoint": "green",
    "user": "yellow",
    "assistant": "magenta",
}


def print_bars(preview: Preview) -> None:
    """Print the tokens of each kind of entry, before and after."""
    before = preview.before_by_kind
    after = preview.after_by_kind
    largest = max([*before.values(), *after.values(), 1])
    _print_bold_line("", "before", "after")
    for kind in sorted(before | after, key=lambda kind: -before.get(kind, 0)):
        colour = _COLOURS.get(kind, "white")
        left = _bar(before.get(kind, 0), largest, colour, pad_to=_BAR_WIDTH)
        right = _bar(after.get(kind, 0), largest, colour, pad_to=0)
        click.echo(kind.ljust(_KIND_WIDTH) + left + right)
    _print_bold_line("total", f"{preview.tokens_before:,}", f"{preview.tokens_after:,}")


def _print_bold_line(label: str, before: str, after: str) -> None:
    gap = " " * _BAR_WIDTH
    click.secho(f"{label:{_KIND_WIDTH}}{before:>{_NUMBER_WIDTH}} {gap}{after:>{_NUMBER_WIDTH}}", bold=True)


def _bar(size: int, largest: int, colour: str, pad_to: int) -> str:
    bar = "█" * round(size / largest * _BAR_WIDTH)
    if size and not bar:
        bar = "▌"
    return f"{size:{_NUMBER_WIDTH},} " + click.style(bar.ljust(pad_to), fg=colour)


def print_preview(preview: Preview, items: int) -> None:
    """Print the chart and the largest `items`, or why nothing would be compacted."""
    if preview.status != "compacted":
        say(preview)
        return
    print_bars(preview)
    say(f"\n{preview.payback} The largest items:\n")
    rows: list[list[object]] = []
    for item in preview.items[:items]:
        description = f"{item.what[:_DESCRIPTION_CHARS]} ({item.reason})"
        rows.append([item.ref, item.tokens_before, item.tokens_after, item.fate, description])
    print_table(["ref", "before", "after", "", "what, and why"], rows)
    say("\nNothing was stored or changed. To hold an item whole, pass --keep REF.")
