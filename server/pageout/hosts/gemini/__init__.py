"""Gemini CLI: calls carry no identity, so a hook writes the session into their arguments."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.hosts.gemini import finding
from pageout.hosts.gemini.subagents import possible_callers
from pageout.hosts.gemini.timing import SESSION_CONTEXT, Window
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session

_SESSION = re.compile(r"[\w-]{8,64}")


class Gemini(Host):
    names_callers = True

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        if not session or not _SESSION.fullmatch(session):
            return None
        from pageout.hosts.readers import logs_in

        for path in finding.possible_files_of(session):
            log = logs_in(path)[0]
            if log.session == session:
                return Caller(session, log)
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        from pageout.hosts import new_window
        from pageout.hosts.gemini import replacing

        if new_window.is_replacing():
            return replacing.request(session, options)
        return (
            "No context was freed: only Gemini CLI can compress its history, when the context fills or the user "
            "types /compress. Everything is archived: afterwards, use checkpoint_read and transcript_search. Carry on."
        )

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if event == "BeforeTool":
            return _before_tool(payload)
        window = Window(Path(payload.get("transcript_path") or ""))
        # Without a log there is nothing to build a checkpoint from.
        if not window.path.is_file():
            return None
        match event:
            case "BeforeModel":
                return _before_model(window, payload)
            case "AfterAgent":
                from pageout.hosts.gemini.replacing import clear_history

                return clear_history(window)
            case "BeforeAgent" if not window.newest_reply:
                from pageout.hosts.gemini.replacing import restore_checkpoint

                return restore_checkpoint(window, payload["prompt"])
        return None

    def log_files(self) -> Iterator[Path]:
        return finding.log_files()


def _before_tool(payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
    arguments = payload.get("tool_input") or {}
    if arguments.get("session"):
        return None
    session, *others = possible_callers(payload)
    if others:
        reason = "Another agent made the same call at the same moment, so Pageout cannot tell whose it is."
        return {"decision": "deny", "reason": f"{reason} Repeat the call."}
    # The whole input, since it replaces the model's and is not merged with it.
    return {"hookSpecificOutput": {"tool_input": {**arguments, "session": session}}}


def _before_model(window: Window, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
    # A subagent's call comes under its parent's id and log, and a denial would make it give up.
    messages = payload["llm_request"]["messages"]
    is_main_agent = bool(messages) and messages[0]["content"].startswith(SESSION_CONTEXT)
    if not is_main_agent or not window.newest_reply:
        return None
    is_past_trigger = window.is_past_trigger()
    if not is_past_trigger and not window.compact_calls():
        return None
    from pageout.hosts.gemini.replacing import stop_model_call

    return stop_model_call(window, is_past_trigger)


HOST = Gemini("gemini")
