"""Claude Code. A mod hands Pageout every compaction; where mods are off, settings hooks put the checkpoint back."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import BadInput
from pageout.hosts.claude_code import callers, fallback, finding, timing
from pageout.logs.log import Log
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session


class ClaudeCode(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        call_id = meta.get("claudecode/toolUseId")
        log: Log | None = None
        if call_id and isinstance(call_id, str):
            log = callers.log_of_call(call_id, session)
        if log is None and session:
            log = finding.log_named(session)
        if log is None:
            return None
        return Caller(log.session, log)

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str:
        return timing.request(session, options)

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        log = finding.log_of_hook(payload)
        match event:
            case "PreToolUse":
                return callers.announce(payload, log)
            case "PreCompact":
                return fallback.before_summary(log)
            case "SessionStart":
                return fallback.after_summary(log)
            case "calling":
                return timing.mark_mod_running(log)
            case "check":
                return timing.check(log, payload)
            case "compact":
                from pageout.hosts.claude_code.compacting import compact

                return compact(log, payload)
            case "command":
                from pageout.hosts.claude_code.command import run

                return {"text": run(log, payload)}
        raise BadInput(f"Claude Code has no hook {event!r}; run `pageout install claude-code` again")

    def log_files(self) -> Iterable[Path]:
        return sorted(finding.logs_under(finding.project_folders()))


HOST = ClaudeCode("claude-code")
