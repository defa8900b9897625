"""Where Claude Code keeps its logs, and which one a hook is about."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pageout.errors import BadInput
from pageout.hosts.claude_code.log import UUID, ClaudeCodeLog, log_at, logs
from pageout.hosts.claude_code.log.files import session_folder
from pageout.logs.log import Log
from pageout.logs.sample import Sample

# The host writes its log in batches, a moment after it has acted.
_PATIENCE_SECONDS = 5.0
_POLL_SECONDS = 0.02
BRIEF_POLLS = 25


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()


def servers_file() -> Path:
    """The file that lists the user's MCP servers."""
    if os.environ.get("CLAUDE_CONFIG_DIR"):
        return config_folder() / ".claude.json"
    return Path.home() / ".claude.json"


def settings_files(folder: Path) -> list[Path]:
    """The user's own settings for a session that starts in `folder`. An earlier file overrules a later one."""
    project = folder / ".claude"
    return [project / "settings.local.json", project / "settings.json", config_folder() / "settings.json"]


def project_folders() -> list[Path]:
    return list((config_folder() / "projects").glob("*"))


def logs_under(folders: Iterable[Path]) -> Iterator[Path]:
    """The logs of main conversations and of subagents in these projects' folders."""
    for folder in folders:
        yield from folder.glob("*.jsonl")
        yield from folder.glob("*/subagents/**/agent-*.jsonl")


def log_named(session: str) -> Log | None:
    """The log of a main conversation, in whichever project."""
    if not UUID.fullmatch(session):
        return None
    for path in (config_folder() / "projects").glob(f"*/{session}.jsonl"):
        for log in logs(Sample(path)):
            return log
    return None


def polls(brief: bool = False) -> Iterator[int]:
    """Count the attempts to find what the host is about to write, with a pause after each."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    attempt = 0
    while True:
        attempt += 1
        yield attempt
        time.sleep(_POLL_SECONDS)
        if brief and attempt >= BRIEF_POLLS:
            return
        if not brief and time.monotonic() >= deadline:
            return


def log_of_hook(payload: Mapping[str, Any]) -> ClaudeCodeLog:
    """The log that a hook is about.

    Its file may not exist: the host can be told to keep no log, and keeps none for its own side tasks.
    """
    if not isinstance(payload.get("transcript_path"), str) or not payload["transcript_path"]:
        raise BadInput("the hook's input has no `transcript_path`")
    path = Path(payload["transcript_path"])
    if payload.get("agent_id"):
        path = _subagent_file(path, str(payload["agent_id"]))
    project = payload.get("project") or os.environ.get("CLAUDE_PROJECT_DIR") or payload.get("cwd")
    return log_at(path, project)


def _subagent_file(parent_log: Path, agent: str) -> Path:
    folder = session_folder(parent_log) / "subagents"
    name = f"agent-{Path(agent).name}.jsonl"
    for path in folder.rglob("agent-*.jsonl"):
        if path.name == name:
            return path
    return folder / name
