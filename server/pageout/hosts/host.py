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
    """The conversation that a tool call came from."""

    session: str
    log: Log | None = None


class Host:
    """A host whose history cannot be reached. Hosts that allow more override what they allow."""

    tokens_per_estimate = 1.0
    """The host's own token count for one of Pageout's."""

    has_project = True
    """Whether the folder in which the host starts the server is the user's project."""

    def __init__(self, name: str) -> None:
        self.name = name

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        """Who is calling, from the request's `_meta` and its `session` argument. Runs in a worker thread."""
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
