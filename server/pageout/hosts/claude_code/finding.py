"""Where Claude Code keeps its logs, and which one a hook is about."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import BadInput
from pageout.hosts.claude_code.log import UUID, ClaudeCodeLog, log_at, logs
from pageout.hosts.claude_code.log.files import session_folder
from pageout.logs.log import Log
from pageout.logs.sample import Sample

if TYPE_CHECKING:
    from pageout.session import Session

# The host writes its log in batches, a moment after it has acted.
_PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.02
BRIEF_POLLS = 25


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def project_folders() -> list[Path]:
    return list((config_folder() / "projects").glob("*"))


def logs_under(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        yield from folder.glob("*.jsonl")
        yield from folder.glob("*/subagents/**/agent-*.jsonl")


def log_named(session: str) -> Log | None:
    """The log of a main conversation, in whichever project."""
    paths = (config_folder() / "projects").glob(f"*/{session}.jsonl") if UUID.fullmatch(session) else ()
    return next((log for path in paths for log in logs(Sample(path))), None)


def polls(brief: bool = False) -> Iterator[int]:
    """Counts the attempts to find what the host is about to write."""
    deadline, attempt = time.monotonic() + _PATIENCE_SECONDS, 0
    while not attempt or (attempt < BRIEF_POLLS if brief else time.monotonic() < deadline):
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
