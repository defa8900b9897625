"""pi. An extension asks Pageout after a step, and in place of pi's summary, and writes the answer into pi's log."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pageout.archive.catch_up import FOLLOWS_LOG
from pageout.errors import BadInput
from pageout.hosts import between_steps
from pageout.hosts.log_session import session_of
from pageout.hosts.pi import finding, prompt_cache
from pageout.protocols import Caller, Host
from pageout.session import Session


class Pi(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        if not session:
            return None
        if session.startswith(finding.SESSION_MARK):
            name, _, file = session.removeprefix(finding.SESSION_MARK).partition(" ")
            return Caller(name, finding.log_at(file, name))
        log = finding.log_named(session)
        if log is None:
            return None
        return Caller(session, log)

    def request_compaction(self, session: Session, options: Mapping[str, Any]) -> str | None:
        if not session.recall(FOLLOWS_LOG):
            return None
        return between_steps.leave_request(session, options)

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if event not in ("check", "compact"):
            raise BadInput(f"pi has no hook {event!r}; run `pageout install pi` again")
        log = finding.log_at(payload.get("transcript_path"), payload["session_id"])
        if log is None:
            return None
        session = session_of(log)
        if event == "check":
            return between_steps.check(session, payload, prompt_cache.pause_after(payload.get("last_request")))
        session.catch_up(log)
        from pageout.hosts.pi.compacting import compact

        return compact(session, payload)

    def log_files(self) -> Iterable[Path]:
        return finding.log_files()


HOST = Pi("pi")
