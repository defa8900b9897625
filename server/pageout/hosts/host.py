"""What the MCP tools, the hooks and `pageout import` need to know about a host."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.formats.logs.log import Log

if TYPE_CHECKING:
    from pageout.session import Session


@dataclass(frozen=True)
class Caller:
    """The conversation that a tool call is about."""

    session: str
    log: Log | None = None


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
