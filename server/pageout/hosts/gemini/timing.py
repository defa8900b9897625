"""What the end of the log says about whether to compact. This runs before every model call, so it opens no store."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pageout.compaction.sizes import LEAST_FREED
from pageout.hosts.gemini import finding, switch
from pageout.hosts.sizing import OTHER_FACTOR, estimate, settings_in_host
from pageout.logs.json_lines import last_objects, read_objects
from pageout.logs.log import Cursor
from pageout.settings import Settings, load_settings

COMPACT_TOOL = "mcp_pageout_compact"
SESSION_CONTEXT = "<session_context>"
"""How the first message of the main agent opens, and of no subagent."""
# Gemini CLI tells a hook no window. These are the two that it takes its models to have.
_WINDOW_TOKENS = 1_048_576
_GEMMA_WINDOW_TOKENS = 256_000


@dataclass(frozen=True)
class Window:
    """The history since the last clear, which has a log file of its own."""

    path: Path

    @cached_property
    def newest_reply(self) -> dict[str, Any]:
        """Empty if the model has not replied yet."""
        for line in last_objects(self.path, holding=b'"model"'):
            if _is_reply(line):
                return line
        return {}

    @property
    def tokens(self) -> int:
        return _reported(self.newest_reply)

    def compact_calls(self) -> list[dict[str, Any]]:
        """The agent's calls to `compact` in its newest reply."""
        return [call for call in self.newest_reply.get("toolCalls") or () if call.get("name") == COMPACT_TOOL]

    def settings(self) -> Settings:
        """Those in force for this project and model."""
        first_request, first_prompt = self._opening_tokens
        return self._settings_with(fixed=max(first_request - first_prompt, 0))

    def _settings_with(self, fixed: int) -> Settings:
        root = finding.project_root(self.path)
        threshold = switch.threshold(Path(root) if root else None)
        window = _WINDOW_TOKENS
        if str(self.newest_reply.get("model")).startswith("gemma-4"):
            window = _GEMMA_WINDOW_TOKENS
        told = {"window": window, "limit": int(window * threshold), "is_automatic": threshold < 1}
        return settings_in_host(load_settings(project=root), told, fixed)

    def is_past_trigger(self) -> bool:
        """Whether the messages reach the trigger by the provider's count, and enough of them would be freed."""
        # Most calls end here, without reading the start of the log.
        settings = self._settings_with(fixed=0)
        if not settings.auto_compact or self.tokens < settings.trigger_tokens:
            return False
        first_request, first_prompt = self._opening_tokens
        settings = self.settings()
        grown = self.tokens - first_request
        size = first_prompt + grown
        return size >= settings.trigger_tokens and grown >= size * LEAST_FREED and not self._has_unseen_media()

    @cached_property
    def _opening_tokens(self) -> tuple[int, int]:
        """The size of the first request, and of its prompt. The rest of it is the system prompt and the tools."""
        prompt = 0
        for line in read_objects(self.path, Cursor()):
            if _is_reply(line) and _reported(line):
                return _reported(line), prompt
            if line.get("type") == "user" and not prompt:
                prompt = _prompt_tokens(line)
        return self.tokens, prompt

    def _has_unseen_media(self) -> bool:
        """A checkpoint is text, so an image that the model has not seen yet must go out first."""
        for line in last_objects(self.path, holding=b'"type"'):
            if "id" in line:
                return line.get("type") == "user" and "'inlineData':" in str(line.get("content"))
        return False


def _is_reply(line: dict[str, Any]) -> bool:
    return line.get("type") == "gemini" and "model" in line


def _reported(reply: dict[str, Any]) -> int:
    """The size of the request that this reply answered, or 0."""
    usage = reply.get("tokens") or {}
    return int(usage.get("input") or 0)


def _prompt_tokens(message: dict[str, Any]) -> int:
    texts = []
    for part in message.get("content") or ():
        match part:
            case {"text": str(text)} if not text.startswith(SESSION_CONTEXT):
                texts.append(text)
    return round(estimate(texts) * OTHER_FACTOR)
