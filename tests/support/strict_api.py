"""A scripted Anthropic API that rejects what the real one rejects: broken pairs, stale thinking, too much context."""

import hashlib
import json
from dataclasses import replace

from support.histories import count, size
from support.scripted_api import ScriptedApi, json_response
from support.validity import anthropic_fault


def signature(messages):
    """Thinking is bound to everything before it, apart from other thinking."""
    parts = [[m["role"], part] for m in messages for part in _parts(m) if part["type"] != "thinking"]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _parts(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def stale_thinking(messages):
    for index, message in enumerate(messages):
        if any(p["type"] == "thinking" and p["signature"] != signature(messages[:index]) for p in _parts(message)):
            return f"the thinking in message {index} follows a changed prefix"
    return None


class StrictApi(ScriptedApi):
    def __init__(self, script, limit):
        super().__init__(script)
        self.limit, self.rejected = limit, []

    def reply(self, request):
        body = request.body
        messages = body["messages"]
        used = size(messages) + count(json.dumps(body.get("system", ""))) + count(json.dumps(body["tools"]))
        fault = anthropic_fault(messages) or stale_thinking(messages) or (used > self.limit and f"{used} tokens")
        if fault or messages[-1]["role"] != "user":
            self.rejected.append(fault or "a trailing assistant turn")
            return json_response({"type": "error", "error": {"type": "invalid_request_error", "message": fault}}, 400)
        return replace(super().reply(request), signature=signature(messages), input_tokens=used)
