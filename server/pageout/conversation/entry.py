"""The unit of a conversation: one block of one message."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from pageout import limits
from pageout.errors import BadInput

Message = dict[str, Any]
TOO_DEEP = f"A message is nested more than {limits.NESTING} levels deep. Flatten it or send it as text."

Kind = Literal[
    "system",  # a system or developer message
    "user",  # the user's own words
    "context",  # text in the user role that a host, hook or harness wrote
    "output",  # text in the user role that the caller says is tool output
    "assistant",
    "thinking",
    "call",
    "result",
    "sealed",  # a provider's own compaction block
    "other",  # media, server-side tools and blocks that Pageout does not know
    "note",  # what the agent wrote with checkpoint_write or `notes`
    "narrative",  # what the summariser wrote
]

Answered = Literal[
    "next",  # straight after the turn, where any text will do
    "in kind",  # straight after the turn, in a shape of the tool's own
    "later",  # after any number of turns
]

KIND_LABELS = {
    "result": "tool output",
    "output": "tool output",
    "context": "host text",
    "note": "model's note",
    "narrative": "summariser",
}
"""What a reader is told, where the kind's own name would not say whose text it is."""


@dataclass(slots=True)
class Entry:
    """One block of one message, in terms that hold for every wire format."""

    kind: Kind
    role: str
    text: str = ""
    format: str = ""
    """The wire format of `block`. Empty for an entry that Pageout made."""
    block: Any = None
    """The original JSON, untouched."""
    head: Message | None = None
    """The fields of the enclosing message, or None when `block` is itself an item of the list."""
    opens: bool = True
    """Whether this is the first entry of its message."""
    tool: str = ""
    call_id: str = ""
    arguments: Any = None
    failed: bool = False
    still_running: bool = False
    """A result that more results of the same call will follow."""
    needs_server_call: bool = False
    """The result of a tool that the provider ran, which is valid only after the block that called it."""
    answered: Answered = "next"
    """When and how a call gets its result."""
    is_reference: bool = False
    """It names an item that the provider has stored, which may be a call or a result."""
    hidden_tokens: int = 0
    """What the entry costs beyond `text`: media, argument names, encrypted reasoning."""
    day: str = ""
    """The date on which it was written, as YYYY-MM-DD, where a log tells."""
    speaker: str = ""
    """The name of its author, where a conversation has several."""
    number: int = 0
    """The N of its ref, once archived."""
    shortened: bool = False
    """Whether `text` replaces what `block` holds."""

    def shortened_to(self, text: str) -> "Entry":
        """A copy in which `text` stands for all that the block holds, media included."""
        return replace(self, text=text, shortened=True, hidden_tokens=0)

    @property
    def by_model(self) -> bool:
        return self.role == "assistant"

    @property
    def is_system(self) -> bool:
        """Whether it is a system message, or an item that configures the model as one does."""
        return self.kind == "system" or (self.kind == "other" and self.role == "developer")

    @property
    def arguments_object(self) -> Message:
        """A call's arguments by name, also where the tool takes bare text."""
        if isinstance(self.arguments, dict):
            return self.arguments
        return {"input": self.arguments}

    def readable(self) -> str:
        """Its text, with a call's arguments under their names."""
        if self.kind != "call" or not isinstance(self.arguments, dict):
            return self.text
        lines = [self.tool]
        _add_argument_lines(lines, "", self.arguments)
        return "\n".join(lines)


def _add_argument_lines(lines: list[str], path: str, value: Any) -> None:
    """A line such as `edits.0.old: text` for each value inside `value`."""
    children: Iterable[tuple[Any, Any]]
    if isinstance(value, str) or type(value) is int:
        lines.append(f"{path}: {value}")
        return
    if isinstance(value, dict) and value:
        children = value.items()
    elif isinstance(value, list) and value:
        children = enumerate(value)
    else:
        lines.append(f"{path}: {json.dumps(value)}")
        return
    prefix = f"{path}." if path else ""
    for key, child in children:
        _add_argument_lines(lines, f"{prefix}{key}", child)


def strings(value: Any, depth: int = 0) -> Iterator[str]:
    """Every string value inside a JSON value, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        check_depth(depth)
        for item in value.values():
            yield from strings(item, depth + 1)
    elif isinstance(value, list):
        check_depth(depth)
        for item in value:
            yield from strings(item, depth + 1)


def check_depth(depth: int) -> None:
    """Raise `BadInput` for JSON that is nested too deeply to walk."""
    if depth > limits.NESTING:
        raise BadInput(TOO_DEEP)
