"""Hermes Agent. A context engine hands Pageout its messages, and offers the five tools itself."""

from collections.abc import Mapping
from typing import Any

from pageout.errors import BadInput
from pageout.hosts import between_steps
from pageout.hosts.archiving import is_archived, was_removed
from pageout.protocols import Host
from pageout.session import Session


class Hermes(Host):
    names_callers = True

    def request_compaction(self, session: Session, options: Mapping[str, Any]) -> str | None:
        return between_steps.leave_request(session, options)

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        session = Session(payload["session_id"], project=payload.get("cwd"), host=self.name)
        if event == "check":
            return between_steps.check(session, payload)
        from pageout.hosts.hermes import history, tool_calls

        match event:
            case "compact":
                return history.compact(session, payload)
            case "tool":
                return tool_calls.answer(session, self, payload)
            case "end":
                if is_archived(session) and not was_removed(session):
                    history.archive(session, payload["messages"])
                return None
        raise BadInput(f"Hermes has no hook {event!r}; run `pageout install hermes` again")


HOST = Hermes("hermes")
