"""Gemini CLI: calls carry no identity, so a hook writes the session into their arguments."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.hosts.gemini import finding
from pageout.hosts.gemini.subagents import possible_callers
from pageout.hosts.readers import logs_in
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session

_SESSION = re.compile(r"[\w-]{8,64}")


class Gemini(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        if not session or not _SESSION.fullmatch(session):
            return None
        for path in finding.possible_files_of(session):
            log = logs_in(path)[0]
            if log.session == session:
                return Caller(session, log)
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        return (
            "No context was freed: only Gemini CLI can compress its history, when the context fills or the user "
            "types /compress. Everything is archived: afterwards, use checkpoint_read and transcript_search. Carry on."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        arguments = payload.get("tool_input") or {}
        if event != "BeforeTool" or arguments.get("session"):
            return None
        session, *others = possible_callers(payload)
        if others:
            reason = "Another agent made the same call at the same moment, so Pageout cannot tell whose it is."
            return {"decision": "deny", "reason": f"{reason} Repeat the call."}
        # The whole input, since it replaces the model's and is not merged with it.
        return {"hookSpecificOutput": {"tool_input": {**arguments, "session": session}}}

    def log_files(self) -> Iterator[Path]:
        return finding.log_files()


HOST = Gemini("gemini")
