"""The five tools as the engine offers them. Hermes's MCP calls carry no session, and its MCP client is an extra."""

from collections.abc import Mapping, Sequence
from typing import Any

from pageout.conversation.entry import Message
from pageout.errors import PageoutError
from pageout.hosts.hermes.history import archive
from pageout.hosts.hermes.log import HermesLog
from pageout.protocols import Host
from pageout.session import Session
from pageout.tools import calls, definitions

_PREFIX = "pageout_"
_SCOPE = "all"


class _WithoutCompression(Host):
    """With `compression.enabled` off, Hermes never asks its engine to compact."""

    names_callers = True

    def request_compaction(self, session: Session, options: Mapping[str, Any]) -> str:
        return "No context was freed, because compression is switched off in Hermes. The conversation is archived."


def schemas() -> dict[str, list[dict[str, Any]]]:
    """The engine chooses between them, by whether automatic compaction is on."""
    return {"automatic": _schemas(is_automatic=True), "on request": _schemas(is_automatic=False)}


def _schemas(is_automatic: bool) -> list[dict[str, Any]]:
    offered = []
    for tool in definitions.definitions(_SCOPE, is_automatic):
        offered.append({"name": _PREFIX + tool.name, "description": tool.description, "parameters": tool.schema})
    return offered


def answer(session: Session, log: HermesLog | None, host: Host, payload: Mapping[str, Any]) -> dict[str, Any]:
    """The `result` of a call, or the `error` that the model is to see."""
    if not payload["may_compact"]:
        host = _WithoutCompression(host.name)
    try:
        archive(session, log, _before_newest_reply(payload["messages"]))
        reply = calls.run_confined(session, _SCOPE, host, payload["tool"].removeprefix(_PREFIX), payload["arguments"])
    except PageoutError as error:
        return {"error": str(error)}
    return {"result": reply.text}


def _before_newest_reply(messages: Sequence[Message]) -> Sequence[Message]:
    """That reply's calls are still running."""
    for index in reversed(range(len(messages))):
        if messages[index].get("role") == "assistant":
            return messages[:index]
    return messages
