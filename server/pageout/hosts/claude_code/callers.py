"""Which log a tool call comes from. The session id in the server's environment is stale after /clear."""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pageout.compaction.own_call import is_own_compaction
from pageout.errors import StoreError
from pageout.hosts.claude_code.finding import BRIEF_POLLS, config_folder, logs_under, polls, project_folders
from pageout.hosts.claude_code.log import ClaudeCodeLog, log_at
from pageout.logs.json_lines import last_objects
from pageout.settings import load_settings
from pageout.stores import default_store

# A call can wait long for the user's approval.
_RECENT_SECONDS = 24 * 3600


def announce(call: Mapping[str, Any], log: ClaudeCodeLog) -> dict[str, Any]:
    """A hook's word to the server. In a terminal, the host may not log a call until it has been answered."""
    # An agent can compact no conversation but its own, whichever session it names.
    compacts_itself = is_own_compaction(call.get("tool_name", ""), call.get("tool_input", {}))
    announcement = json.dumps([str(log.path), log.project, compacts_itself])
    # Not through a `Session`, whose imports every tool call would wait for.
    default_store(load_settings()).put_call(call["tool_use_id"], log.session, announcement.encode())
    return {}


def log_of_call(call_id: str, named: str | None) -> ClaudeCodeLog | None:
    """None if the call is about another session than its own."""
    announcement = _take_announcement(call_id)
    if announcement is None:
        return _search(call_id, named)
    path, project, compacts_itself = announcement
    log = log_at(Path(path), project)
    if named not in (None, log.session) and not compacts_itself:
        return None
    # Once the call is in the log, so is all that came before it.
    for _ in polls(brief=True):
        if _open_call(log.path, call_id):
            break
    return log if log.path.exists() else None


def _take_announcement(call_id: str) -> tuple[str, str | None, bool] | None:
    """What `announce` left for this call. None if there is nothing that can be read."""
    with suppress(StoreError, ValueError):
        saved = default_store(load_settings()).take_call(call_id)
        if saved is not None:
            path, project, compacts_itself = json.loads(saved)
            return path, project, compacts_itself
    return None


def _search(call_id: str, named: str | None) -> ClaudeCodeLog | None:
    """Where hooks are off."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or str(Path.cwd())
    likely = config_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project)
    searched: dict[Path, int] = {}
    for attempt in polls():
        # A session that was resumed elsewhere, or moved to a worktree, is in another project's folder.
        wide = not attempt % BRIEF_POLLS or not likely.is_dir()
        for path in _changed(logs_under(project_folders() if wide else [likely]), searched):
            call = _open_call(path, call_id)
            if call is None:
                continue
            log = log_at(path, project)
            if named in (None, log.session) or is_own_compaction(call.get("name", ""), call.get("input", {})):
                return log
            return None
    return None


def _changed(paths: Iterable[Path], searched: dict[Path, int]) -> list[Path]:
    """The recent files that have grown since they were last searched, newest first."""
    times, oldest = {}, time.time() - _RECENT_SECONDS
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            if status.st_mtime > oldest and searched.get(path) != status.st_size:
                searched[path], times[path] = status.st_size, status.st_mtime
    return sorted(times, key=times.__getitem__, reverse=True)


def _open_call(path: Path, call_id: str) -> dict[str, Any] | None:
    """The call, if it is open in this log. Forks hold answered copies, and any output may quote an id."""
    for row in last_objects(path, holding=json.dumps(call_id).encode()):
        for block in _blocks(row):
            if block.get("tool_use_id") == call_id:
                return None
            if block.get("id") == call_id and block.get("type") == "tool_use":
                return block
    return None


def _blocks(row: Mapping[str, Any]) -> list[dict[str, Any]]:
    match row:
        case {"type": "user" | "assistant", "message": {"content": list(blocks)}}:
            return [block for block in blocks if isinstance(block, dict)]
    return []
