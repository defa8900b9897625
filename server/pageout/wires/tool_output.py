"""Tool output that a harness sends as the user's text."""

from collections.abc import Callable, Iterable, Sequence

from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING, RECEIPT_OPENING
from pageout.errors import BadInput

ToolOutput = str | Sequence[str] | Callable[[str], bool] | None
"""How such a text opens, or a function that says whether a text is one."""


def recogniser(tool_output: ToolOutput) -> Callable[[str], bool]:
    """Raises `BadInput`."""
    if callable(tool_output):
        return tool_output
    if isinstance(tool_output, str):
        tool_output = [tool_output]
    if not isinstance(tool_output, list | tuple) or not all(map(_is_opening, tool_output)):
        raise BadInput('tool_output must be a list of the ways in which tool output opens, such as ["Observation:"].')
    openings = tuple(opening.lstrip() for opening in tool_output)
    return lambda text: text.lstrip().startswith(openings)


def _is_opening(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def mark_tool_output(entries: Iterable[Entry], tool_output: ToolOutput) -> None:
    """Change the kind of each text that the caller says is tool output. No tool runs before the model has spoken."""
    is_tool_output = recogniser(tool_output)
    model_has_spoken = False
    for entry in entries:
        if entry.by_model:
            model_has_spoken = True
        if not model_has_spoken or entry.kind not in ("user", "context") or entry.text.startswith(CHECKPOINT_OPENING):
            continue
        if entry.text.startswith(RECEIPT_OPENING) or is_tool_output(entry.text):
            entry.kind = "output"
