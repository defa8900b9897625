"""OpenCode keeps its whole history. A plugin asks Pageout, before each request, what to send in its place."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import BadInput
from pageout.hosts import requests
from pageout.hosts.opencode import finding
from pageout.hosts.opencode.log.messages import SESSION_MARK
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session


class OpenCode(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        if not session:
            return None
        name = session.removeprefix(SESSION_MARK)
        log = finding.log_of(name) if name else None
        named_by_plugin = session.startswith(SESSION_MARK)
        if log or named_by_plugin:
            return Caller(name, log)
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        requests.leave(session, options)
        return (
            "The conversation is archived. A checkpoint replaces the older history before your next step. "
            "There is no need to call compact again."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if event != "request":
            raise BadInput(f"OpenCode has no hook {event!r}; run `pageout install opencode` again")
        from pageout.hosts.opencode.request import Request

        request = Request(payload["session_id"], payload["messages"])
        if payload.get("for_summary"):
            return request.for_summary()
        return request.for_model()

    def log_files(self) -> Iterable[Path]:
        return finding.databases()


HOST = OpenCode("opencode")
