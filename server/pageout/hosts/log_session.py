"""The session in which a host's log is archived."""

from typing import TYPE_CHECKING

from pageout.logs.log import Log

if TYPE_CHECKING:
    from pageout.session import Session


def session_of(log: Log) -> "Session":
    # Claude Code's hook before each tool call loads this module, and needs no session.
    from pageout.session import Session

    return Session(log.session, project=log.project, host=log.host)
