"""Read back what a checkpoint quotes. Where the archive is damaged, that may be all that is left of a rule."""

import re
from collections.abc import Iterator

from pageout.conversation.entry import Entry

_FENCE = re.compile(r"`{3,}")
_TURN = re.compile(r"(?:- )?\[po:(\d{1,12})\] (User|Model(?=:))(?: \([^\n]*?\))?[^:\n]*:\s(.+)", re.DOTALL)
_LABELLED = re.compile(r"(?:- )?\[po:(\d{1,12})\]\s(.+)", re.DOTALL)
_RULES_HEADING = "## Rules pinned by the model"


def quoted_turns(checkpoint: str) -> dict[int, Entry]:
    """The words of the user and of the model, by the number of their entry."""
    turns: dict[int, Entry] = {}
    for item in _items(checkpoint):
        turn = _TURN.fullmatch(item)
        if not turn:
            continue
        number, text = int(turn[1]), turn[3]
        if number in turns:
            turns[number].text += f"\n{text}"
        elif turn[2] == "User":
            turns[number] = Entry("user", "user", text)
        else:
            turns[number] = Entry("assistant", "assistant", text)
    return turns


def quotes_by_entry(checkpoint: str) -> dict[int, str]:
    """All that follows each ref: the words alone for a turn, and the whole line for anything else."""
    quotes = {}
    for item in _items(checkpoint):
        if labelled := _LABELLED.fullmatch(item):
            quotes[int(labelled[1])] = labelled[2]
    for number, turn in quoted_turns(checkpoint).items():
        quotes[number] = turn.text
    return quotes


def quoted_rules(checkpoint: str) -> list[str]:
    """The rules that the model pinned."""
    rules = []
    is_in_section = False
    for item in _items(checkpoint):
        if item.startswith("## "):
            is_in_section = item.startswith(_RULES_HEADING)
        elif is_in_section and item.startswith("-"):
            rules.append(item.removeprefix("-").strip())
    return rules


def _items(checkpoint: str) -> Iterator[str]:
    """Each line, with the text of the fence below it. Nothing inside a fence can pass for a line."""
    item: list[str] = []
    fence = ""
    for line in checkpoint.split("\n"):
        if fence and line == fence:
            fence = ""
        elif fence:
            item.append(line)
        elif _FENCE.fullmatch(line):
            fence = line
        else:
            yield "\n".join(item)
            item = [line]
    yield "\n".join(item)
