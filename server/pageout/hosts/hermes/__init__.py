"""Hermes Agent. A context engine hands Pageout its messages, and offers the five tools itself."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pageout.compaction.pause import Pause
from pageout.errors import BadInput
from pageout.hosts import between_steps
from pageout.hosts.archiving import was_removed
from pageout.hosts.hermes import finding
from pageout.hosts.hermes.log import log_named
from pageout.hosts.pauses import pause_after
from pageout.protocols import Caller, Host
from pageout.session import Session

_LAST_REQUEST = "last request"


class Hermes(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        log = log_named(session)
        if log is None:
            return None
        return Caller(log.session, log)

    def request_compaction(self, session: Session, options: Mapping[str, Any]) -> str | None:
        return between_steps.leave_request(session, options)

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        name = payload["session_id"]
        log = log_named(name)
        if log:
            name = log.session
        session = Session(name, project=payload.get("cwd"), host=self.name)
        if event == "check":
            return between_steps.check(session, payload, _pause_before(session, payload))
        if event == "switch":
            return {"is_automatic": session.settings.auto_compact}
        from pageout.hosts.hermes import history, tool_calls

        match event:
            case "compact":
                return history.compact(session, log, payload)
            case "tool":
                return tool_calls.answer(session, log, self, payload)
            case "end":
                history.archive_turn(session, log, payload["messages"])
                if payload.get("last_request") and not was_removed(session):
                    session.remember(_LAST_REQUEST, payload["last_request"])
                return None
        raise BadInput(f"Hermes has no hook {event!r}; run `pageout install hermes` again")

    def log_files(self) -> Iterable[Path]:
        return finding.databases()


def _pause_before(session: Session, payload: Mapping[str, Any]) -> Pause | None:
    """A process that resumes a session has seen no request of it."""
    if not payload.get("may_have_paused"):
        return None
    return pause_after(payload.get("last_request") or session.recall(_LAST_REQUEST))


HOST = Hermes("hermes")
