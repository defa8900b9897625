"""For `doctor`: have the hooks replace the history of a made-up session, in a scratch store."""

import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pageout.hosts.gemini.timing import SESSION_CONTEXT
from pageout.install.launcher import Launcher

_SESSION = "00000000-0000-4000-8000-000000000000"
_TASK = "Show that a new window holds the task."
_TOKENS_BY_REPLY = (1, 1_000_000)
_TIMEOUT_SECONDS = 60


def problems(launcher: Launcher) -> list[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log = Path(scratch, "session.jsonl")
        _write_log(log)
        in_scratch = replace(launcher, home=str(Path(scratch, "store")))
        try:
            _run_hook(in_scratch, "BeforeModel", log)
            reply = _run_hook(in_scratch, "AfterAgent", log)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            return [f"The hooks that replace the history do not run: {error}. Run `pageout install gemini`."]
    if _TASK in reply.get("reason", ""):
        return []
    return ["The hooks build no checkpoint, so no context is freed. Run `pageout install gemini`."]


def _write_log(path: Path) -> None:
    lines: list[dict[str, Any]] = [
        {"sessionId": _SESSION, "projectHash": ""},
        {"id": "request", "type": "user", "content": [{"text": _TASK}]},
    ]
    for tokens in _TOKENS_BY_REPLY:
        lines.append(
            {"id": str(tokens), "type": "gemini", "model": "", "content": "On it.", "tokens": {"input": tokens}}
        )
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")


def _run_hook(launcher: Launcher, event: str, log: Path) -> Any:
    request = {"messages": [{"role": "user", "content": SESSION_CONTEXT}]}
    payload = {"session_id": _SESSION, "transcript_path": str(log), "llm_request": request}
    done = subprocess.run(
        launcher.hook("gemini", event),
        input=json.dumps(payload).encode(),
        env=_without_settings() | {"GEMINI_CLI_HOME": str(log.parent)},
        capture_output=True,
        check=True,
        timeout=_TIMEOUT_SECONDS,
    )
    return json.loads(done.stdout)


def _without_settings() -> dict[str, str]:
    """The environment, less the variables that could switch the trigger off."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PAGEOUT_")}
