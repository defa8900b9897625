"""Codex: each call names its thread, and a hook puts the checkpoint back after Codex's own compaction."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout import limits
from pageout.hosts.readers import logs_in
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session

_THREAD = re.compile(r"[0-9a-f-]{36}")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


class Codex(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        thread = session or meta.get("threadId")
        if not isinstance(thread, str) or not _THREAD.fullmatch(thread):
            return None
        # A rewind continues a thread in a later file. An ephemeral thread has none.
        path = max(self.log_files(thread), key=lambda path: path.name, default=None)
        return Caller(thread, logs_in(path)[0] if path else None)

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        return (
            "No context was freed: only Codex can compact its history, when the context fills or the user types "
            "/compact. Everything is archived, and Pageout then puts its checkpoint back. Carry on."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if event != "SessionStart" or payload.get("source") != "compact" or not payload.get("transcript_path"):
            return None
        from pageout.session import Session

        log = logs_in(Path(payload["transcript_path"]))[0]
        session = Session(log.session, project=log.project, host=self.name)
        session.catch_up(log)
        return {
            "systemMessage": "Pageout archived the conversation and put its checkpoint back.",
            "hookSpecificOutput": {"hookEventName": event, "additionalContext": session.handoff(limits.REPLY_CHARS)},
        }

    def log_files(self, thread: str = "") -> Iterator[Path]:
        pattern = f"rollout-*{thread}*.jsonl" if thread else "rollout-*.jsonl"
        for folder in ("sessions", "archived_sessions"):
            yield from sorted((codex_home() / folder).rglob(pattern))


HOST = Codex("codex")
