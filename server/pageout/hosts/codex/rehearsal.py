"""For `doctor`: have the `notes` server fill a window of a made-up thread, in a scratch store."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.install.probe import problem_using
from pageout.install.registration import Registration

if TYPE_CHECKING:
    from mcp import Client

_THREAD = "00000000-0000-7000-8000-000000000000"
_TASK = "Show that a new window holds the task."


def problems(server: Registration) -> list[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        _write_log(Path(scratch, "sessions", f"rollout-{_THREAD}.jsonl"))
        env = {**server.env, "CODEX_HOME": scratch, "PAGEOUT_HOME": str(Path(scratch, "store"))}
        problem = problem_using(_ask_for_hint, "codex", server.command, env)
    if problem:
        return [f"New windows would not be filled. {problem}"]
    return []


def _write_log(path: Path) -> None:
    request = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": _TASK}]}
    lines = [{"type": "session_meta", "payload": {"id": _THREAD}}, {"type": "response_item", "payload": request}]
    path.parent.mkdir()
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")


async def _ask_for_hint(client: "Client") -> str | None:
    meta: Any = {"threadId": _THREAD}
    hint = str(await client.call_tool("thread_hint", {}, meta=meta))
    if CHECKPOINT_OPENING in hint and _TASK in hint:
        return None
    return "The `notes` server builds no checkpoint. Run `pageout install codex`."
