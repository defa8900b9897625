"""Codex: each call names its thread, and a hook puts the checkpoint back after Codex's own compaction."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout import limits
from pageout.hosts.codex import finding
from pageout.hosts.readers import logs_in
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session

_THREAD = re.compile(r"[0-9a-f-]{36}")


class Codex(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        thread = session or meta.get("threadId")
        if not isinstance(thread, str) or not _THREAD.fullmatch(thread):
            return None
        path = finding.newest_file_of(thread)
        if path is None:
            return Caller(thread)
        return Caller(thread, logs_in(path)[0])

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        return (
            "No context was freed: only Codex can compact its history, when the context fills or the user types "
            "/compact. Everything is archived, and Pageout then puts its checkpoint back. Carry on."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        has_compacted = event == "SessionStart" and payload.get("source") == "compact"
        if not has_compacted or not payload.get("transcript_path"):
            return None
        from pageout.session import Session

        log = logs_in(Path(payload["transcript_path"]))[0]
        session = Session(log.session, project=log.project, host=self.name)
        session.catch_up(log)
        return {
            "systemMessage": "Pageout archived the conversation and put its checkpoint back.",
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": session.handoff(limits.REPLY_CHARS)},
        }

    def log_files(self) -> Iterator[Path]:
        return finding.log_files()


HOST = Codex("codex")
