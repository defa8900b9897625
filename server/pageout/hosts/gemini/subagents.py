"""Hooks report a subagent's call under its parent's id. The log that holds the waiting call tells them apart."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pageout.logs.json_lines import last_records

_RECENT_SECONDS = 10


def callers(payload: Mapping[str, Any]) -> list[str]:
    """The sessions that the call in a BeforeTool payload may have come from. Nearly always one."""
    parent, log = str(payload["session_id"]), Path(payload.get("transcript_path") or "")
    subagents = {path: path.stem for path in (log.parent / parent).glob("*.jsonl")} if log.is_file() else {}
    if not subagents:
        return [parent]
    sessions = {log: parent, **subagents}
    waiting = [path for path in sessions if _waits_for(path, payload["tool_name"], payload.get("tool_input") or {})]
    # An agent that was killed in mid-call waits for ever.
    recent = [path for path in waiting if time.time() - path.stat().st_mtime < _RECENT_SECONDS]
    return [sessions[path] for path in recent or waiting] or [parent]


def _waits_for(log: Path, tool: str, arguments: Any) -> bool:
    wanted = {"name": tool, "args": arguments, "status": "scheduled"}
    return any(wanted.items() <= call.items() for call in _newest_calls(log))


def _newest_calls(log: Path) -> list[dict[str, Any]]:
    for record in last_records(log, holding=b'"toolCalls"'):
        match record:
            case {"toolCalls": list(calls)}:
                return calls
    return []
