"""The three things that Pageout can be given more of: stores, wire formats and hosts. Read this first."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pageout.conversation.entry import Entry, Message
    from pageout.logs.log import Log
    from pageout.session import Session


class Wire(Protocol):
    """A message format of a model API. `wires.base.BaseWire` has what the formats share."""

    name: str
    binds_reasoning: bool
    """True where reasoning must stay with the item after it; elsewhere it must go when the prefix changes."""

    def split(self, messages: Sequence["Message"]) -> list["Entry"]:
        """The entries of a history. Raises `BadInput`, naming the message, if one is not valid."""

    def join(self, entries: Iterable["Entry"]) -> list["Message"]:
        """Messages from entries of any format."""

    def entry(self, role: str, block: Any, head: "Message | None", opens: bool) -> "Entry":
        """The entry of one block, as `split` or the archive has it."""

    def can_shorten(self, entry: "Entry") -> bool:
        """Whether the block has a place for an excerpt of its text."""

    def alone(self, entry: "Entry") -> "Entry":
        """A call or result as it can stand without the rest of its turn."""

    def without_cache_mark(self, entry: "Entry") -> "Entry":
        """An archived block may carry a cache breakpoint of its day, and a request may have only four."""


@dataclass(frozen=True)
class Caller:
    """The conversation that a tool call is about."""

    session: str
    log: "Log | None" = None


class Host:
    """A host whose history cannot be reached. Hosts that allow more override what they allow."""

    names_callers = False
    """Whether Pageout learns a call's session from the host, so that the model need not pass it on."""

    has_project = True
    """Whether the folder in which the host starts the server is the user's project."""

    def __init__(self, name: str) -> None:
        self.name = name

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        """The conversation that `session` names, or else the one that the request's `_meta` came from.

        None if the host has no such conversation. Runs in a worker thread.
        """
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        """Act on the agent's own `compact`, whose notes are already stored, and say what happens next.

        None means that this host cannot free context.
        """
        return None

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        """Handle `pageout hook HOST EVENT`: the JSON on standard input in, the JSON to print out.

        May raise: the hook command then fails open.
        """
        return None

    def log_files(self) -> Iterable[Path]:
        """The files in which this host keeps the user's conversations."""
        return ()
