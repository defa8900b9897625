"""A preview as a picture for the terminal."""

import click

from pageout.cli.output import print_table, say
from pageout.operations.preview import Preview

_WIDTH = 26
_COLOURS = {
    "tool results": "blue",
    "tool calls": "cyan",
    "checkpoint": "green",
    "user": "yellow",
    "assistant": "magenta",
}


def print_bars(preview: Preview) -> None:
    before, after = preview.before_by_kind, preview.after_by_kind
    largest = max([*before.values(), *after.values(), 1])
    click.secho(f"{'':14}{'before':>9} {'':{_WIDTH}}{'after':>9}", bold=True)
    for kind in sorted(before | after, key=lambda kind: -before.get(kind, 0)):
        bars = (
            _bar(sizes.get(kind, 0), largest, _COLOURS.get(kind, "white"), pad)
            for sizes, pad in ((before, _WIDTH), (after, 0))
        )
        click.echo(f"{kind:14}{''.join(bars)}")
    click.secho(f"{'total':14}{preview.tokens_before:9,} {'':{_WIDTH}}{preview.tokens_after:9,}", bold=True)


def _bar(size: int, largest: int, colour: str, pad: int) -> str:
    cells = round(size / largest * _WIDTH)
    return f"{size:9,} " + click.style(("█" * cells or "▌" * bool(size)).ljust(pad), fg=colour)


def print_preview(preview: Preview, items: int) -> None:
    if preview.status != "compacted":
        say(preview)
        return
    print_bars(preview)
    say(f"\n{preview.payback} The largest items:\n")
    rows = [
        [i.ref, i.tokens_before, i.tokens_after, i.fate, f"{i.what[:60]} ({i.reason})"] for i in preview.items[:items]
    ]
    print_table(["ref", "before", "after", "", "what, and why"], rows)
    say("\nNothing was stored or changed. To hold an item whole, pass --keep REF.")
