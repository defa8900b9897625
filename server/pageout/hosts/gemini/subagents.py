"""Tell which agent made a call. Hooks report a subagent's call under its parent's id, but its own log holds it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pageout.logs.json_lines import last_objects

_RECENT_SECONDS = 10


def possible_callers(payload: Mapping[str, Any]) -> list[str]:
    """The sessions that the call in a BeforeTool payload may have come from. Nearly always one."""
    parent = str(payload["session_id"])
    parent_log = Path(payload.get("transcript_path") or "")
    if not parent_log.is_file():
        return [parent]
    sessions = {parent_log: parent}
    for path in (parent_log.parent / parent).glob("*.jsonl"):
        sessions[path] = path.stem
    if len(sessions) == 1:
        return [parent]

    waiting = []
    recently_waiting = []
    for path, session in sessions.items():
        if _waits_for(path, payload["tool_name"], payload.get("tool_input") or {}):
            waiting.append(session)
            if time.time() - path.stat().st_mtime < _RECENT_SECONDS:
                recently_waiting.append(session)
    # An agent that was killed in mid-call waits for ever.
    if recently_waiting:
        return recently_waiting
    if waiting:
        return waiting
    return [parent]


def _waits_for(log: Path, tool: str, arguments: Any) -> bool:
    wanted = {"name": tool, "args": arguments, "status": "scheduled"}
    return any(wanted.items() <= call.items() for call in _newest_calls(log))


def _newest_calls(log: Path) -> list[dict[str, Any]]:
    for line in last_objects(log, holding=b'"toolCalls"'):
        match line:
            case {"toolCalls": list(calls)}:
                return calls
    return []
