"""Which log a tool call or a hook belongs to. The session id in the environment is stale after /clear."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import BadInput
from pageout.formats.logs.claude_code import ClaudeCodeLog, log_at
from pageout.formats.logs.claude_code_files import session_folder

if TYPE_CHECKING:
    from pageout.session import Session

# The host writes its log in batches, a moment after it has acted.
_PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.02
_POLLS_PER_WIDE_SEARCH = 25
# A call can wait long for the user's approval.
_RECENT_SECONDS = 24 * 3600
_TAIL_BYTES = 4 * 2**20


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def project_folders() -> list[Path]:
    return list((config_folder() / "projects").glob("*"))


def logs_under(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        yield from folder.glob("*.jsonl")
        yield from folder.glob("*/subagents/**/agent-*.jsonl")


def polls() -> Iterator[int]:
    """Counts the attempts to find what the host is about to write."""
    deadline, attempt = time.monotonic() + _PATIENCE_SECONDS, 0
    while not attempt or time.monotonic() < deadline:
        yield (attempt := attempt + 1)
        time.sleep(_POLL_SECONDS)


def session_of(log: ClaudeCodeLog) -> "Session":
    from pageout.session import Session

    return Session(log.session, project=log.project, host=log.host)


def log_of_hook(payload: Mapping[str, Any]) -> ClaudeCodeLog:
    """It may not exist: the host can be told to keep no log, and keeps none for its own side tasks."""
    if not isinstance(payload.get("transcript_path"), str) or not payload["transcript_path"]:
        raise BadInput("the hook's input has no `transcript_path`")
    path = Path(payload["transcript_path"])
    if agent := payload.get("agent_id"):
        folder, name = session_folder(path) / "subagents", f"agent-{Path(str(agent)).name}.jsonl"
        path = next((found for found in folder.rglob("agent-*.jsonl") if found.name == name), folder / name)
    return log_at(path, payload.get("project") or os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd"))


def log_of_call(call_id: str) -> ClaudeCodeLog | None:
    project = os.environ.get("CLAUDE_PROJECT_DIR") or str(Path.cwd())
    likely = config_folder() / "projects" / re.sub(r"[^A-Za-z0-9]", "-", project)
    searched: dict[Path, int] = {}
    for attempt in polls():
        # A session that was resumed elsewhere, or moved to a worktree, is in another project's folder.
        wide = not attempt % _POLLS_PER_WIDE_SEARCH or not likely.is_dir()
        for path in _changed(logs_under(project_folders() if wide else [likely]), searched):
            with suppress(OSError):
                if _awaits_result(path, call_id):
                    return log_at(path, project)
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


def _awaits_result(path: Path, call_id: str) -> bool:
    """Whether the call is open in this log. Forks hold answered copies, and any output may quote an id."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = file.read()
    wanted = json.dumps(call_id).encode()
    for line in reversed(tail.splitlines() if wanted in tail else ()):
        for block in _blocks(line) if wanted in line else ():
            if call_id in (block.get("id"), block.get("tool_use_id")):
                return block.get("type") == "tool_use"
    return False


def _blocks(line: bytes) -> list[dict[str, Any]]:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"type": "user" | "assistant", "message": {"content": list(blocks)}}:
                return [block for block in blocks if isinstance(block, dict)]
    return []
