"""Codex: each call names its thread, and the checkpoint follows Codex's own summary or takes its place."""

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
        from pageout.hosts import new_window
        from pageout.hosts.codex import windows

        if new_window.is_replacing():
            return windows.request(session, options)
        return (
            "No context was freed: only Codex can compact its history, when the context fills or the user types "
            "/compact. Everything is archived, and Pageout then puts its checkpoint back. Carry on."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        has_compacted = event == "SessionStart" and payload.get("source") == "compact"
        if not has_compacted or not payload.get("transcript_path"):
            return None
        from pageout.hosts.codex import windows

        text = windows.after_compaction(logs_in(Path(payload["transcript_path"]))[0], limits.REPLY_CHARS)
        if not text:
            return None
        return {
            "systemMessage": "Pageout archived the conversation and put its checkpoint back.",
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": text},
        }

    def log_files(self) -> Iterator[Path]:
        return finding.log_files()


HOST = Codex("codex")
