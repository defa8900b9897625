"""Written by `pageout install hermes`. It runs in Hermes's Python, and only carries messages to Pageout and back."""

import json
import logging
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from agent.context_compressor import ContextCompressor
from agent.model_metadata import MINIMUM_CONTEXT_LENGTH
from hermes_cli.config import load_config

Messages = list[dict[str, Any]]

FOLDER = Path(__file__).parent
SETUP = json.loads((FOLDER / "setup.json").read_text("utf-8-sig"))["pageout"]
TOOLS: dict[str, list[dict[str, Any]]] = json.loads((FOLDER / "tools.json").read_text("utf-8"))
TIMEOUT_SECONDS = 30
TOKENS_BEFORE_RETRY = 20_000
# No cache expires sooner, so a shorter wait starts no process.
LEAST_PAUSE_SECONDS = 60
# The user's `compression` settings, by the names that Hermes's compressor takes them under.
SETTINGS = {
    "threshold": "threshold_percent",
    "target_ratio": "summary_target_ratio",
    "protect_first_n": "protect_first_n",
    "protect_last_n": "protect_last_n",
    "abort_on_summary_failure": "abort_on_summary_failure",
}

logger = logging.getLogger(__name__)
last_requests: dict[str, dict[str, Any]] = {}
"""For each open session, when its last request was sent, and the cache marks in it."""


def register(ctx: Any) -> None:
    ctx.register_context_engine(Pageout())
    ctx.register_hook("post_llm_call", turn_ended)
    ctx.register_hook("pre_api_request", request_sent)


def request_sent(session_id: str, request_messages: Messages, **_: Any) -> None:
    holders = list(request_messages)
    for message in request_messages:
        if isinstance(message.get("content"), list):
            holders += [block for block in message["content"] if isinstance(block, dict)]
    marks = [holder["cache_control"] for holder in holders if "cache_control" in holder]
    last_requests[session_id] = {"at": time.time(), "marks": marks}


def turn_ended(session_id: str, conversation_history: Messages, **_: Any) -> None:
    ask("end", session_id, messages=conversation_history, last_request=last_requests.get(session_id))


def ask(event: str, session_id: str, **fields: Any) -> dict[str, Any]:
    """Pageout's reply. If it fails, one that says why and asks for nothing."""
    payload = {"session_id": session_id, "cwd": os.environ.get("TERMINAL_CWD") or os.curdir, **fields}
    try:
        done = subprocess.run(
            [*SETUP["hook"], event],
            input=json.dumps(payload, default=str).encode(),
            env={**os.environ, **SETUP.get("env", {})},
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
        reply: dict[str, Any] = json.loads(done.stdout)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        reply = {"systemMessage": f"Pageout failed: {error}. Hermes carries on without it. Run `pageout doctor`."}
    if "systemMessage" in reply:
        logger.warning("%s", reply["systemMessage"])
    return reply


class Pageout(ContextCompressor):  # type: ignore[misc]
    """Hermes's own compressor, which acts only where Pageout does not."""

    name = "pageout"

    def __init__(self) -> None:
        chosen = load_config()["compression"]
        settings = {argument: chosen[key] for key, argument in SETTINGS.items() if key in chosen}
        # Hermes gives the model and its real window to `update_model`.
        super().__init__("", quiet_mode=True, config_context_length=MINIMUM_CONTEXT_LENGTH, **settings)
        self._may_compact = str(chosen.get("enabled", True)).lower() in ("true", "1", "yes")
        self._check_at = 0
        self._due: str | None = None
        self._is_measured = False
        self._has_asked_of_pause = False
        self._was_just_archived = False
        self._offers_tools = False

    def bind_session_state(self, session_db: Any = None, session_id: str = "") -> None:
        super().bind_session_state(session_db, session_id)
        self._check_at, self._due, self._is_measured = 0, None, False
        self._has_asked_of_pause = False

    def update_model(self, *arguments: Any, **options: Any) -> None:
        super().update_model(*arguments, **options)
        self._check_at = 0

    def update_from_response(self, usage: dict[str, Any]) -> None:
        super().update_from_response(usage)
        self._has_asked_of_pause = False
        if not self._is_measured:
            # The first request is the best measure of the system prompt and the tools.
            self._is_measured = True
            self._due = self._ask("check", self.last_prompt_tokens).get("due")

    def should_compress(self, prompt_tokens: int | None = None) -> bool:
        tokens = max(prompt_tokens or self.last_prompt_tokens, 0)
        last = last_requests.get(self._session_id)
        has_waited = last is None or time.time() - last["at"] >= LEAST_PAUSE_SECONDS
        may_have_paused = has_waited and not self._has_asked_of_pause
        if not self._due and (may_have_paused or tokens >= self._check_at):
            self._has_asked_of_pause |= may_have_paused
            self._due = self._ask("check", tokens, may_have_paused=may_have_paused, last_request=last).get("due")
        return bool(self._due or super().should_compress(prompt_tokens))

    def compress(
        self,
        messages: Messages,
        current_tokens: int | None = None,
        focus_topic: str | None = None,
        force: bool = False,
        memory_context: str = "",
    ) -> Messages:
        due, self._due = self._due, None
        tokens = max(current_tokens or self.last_prompt_tokens, 0)
        is_full = tokens >= self.threshold_tokens
        if force or (is_full and due == "trigger"):
            due = None
        reply = self._ask(
            "compact", tokens, due=due, messages=messages, focus=focus_topic, memory_context=memory_context
        )
        self._last_compress_aborted = self._last_summary_fallback_used = False
        self._last_summary_error = None
        self._last_compression_made_progress = self._was_just_archived = "messages" in reply
        if "messages" in reply:
            return list(reply["messages"])
        if due and not is_full:
            return messages
        return list(super().compress(messages, current_tokens, focus_topic, force, memory_context))

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        self._offers_tools = True
        if self._may_compact and ask("switch", self._session_id).get("is_automatic", True):
            return TOOLS["automatic"]
        return TOOLS["on request"]

    def handle_tool_call(self, name: str, args: dict[str, Any], **kwargs: Any) -> str:
        messages = kwargs.get("messages", [])
        reply = ask(
            "tool", self._session_id, tool=name, arguments=args, messages=messages, may_compact=self._may_compact
        )
        if "result" not in reply:
            return json.dumps({"error": reply.get("error", "Pageout failed. The user can run `pageout doctor`.")})
        if name == "pageout_compact":
            self._check_at = 0
        return str(reply["result"])

    def on_session_end(self, session_id: str, messages: Messages) -> None:
        # Hermes also calls this after each compaction, with the history from before it.
        if messages and not self._was_just_archived:
            turn_ended(session_id, messages)
        self._was_just_archived = False
        last_requests.pop(session_id, None)
        super().on_session_end(session_id, messages)

    def _ask(self, event: str, tokens: int, **fields: Any) -> dict[str, Any]:
        if not self._offers_tools:
            # Hermes gives a subagent none of an engine's tools, and a checkpoint's refs are no use without them.
            return {}
        sizes = {"window": self.context_length, "limit": self.threshold_tokens, "is_automatic": self._may_compact}
        reply = ask(event, self._session_id, tokens=tokens, reported=self.last_real_prompt_tokens, **sizes, **fields)
        self._check_at = reply.get("checkAt", tokens + TOKENS_BEFORE_RETRY)
        if "line" in reply:
            logger.info("%s", reply["line"])
        return reply
