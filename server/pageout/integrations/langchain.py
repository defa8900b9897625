"""Pageout as LangChain middleware."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config

from pageout.conversation.entry import Entry, Message
from pageout.integrations import translation
from pageout.integrations.threads import Threads, new_id
from pageout.integrations.translation import Kept, Piece, Translator
from pageout.tools.definitions import Definition
from pageout.wires.caching import lifetime_of_writes
from pageout.wires.content import without_keys

_CONVERSATION = "pageout_conversation"
"""The key, in a reply's `response_metadata`, of the id of a conversation that has no thread to itself."""
_NAMESPACE_SEPARATOR = "|"
# Providers repeat each of `tool_calls` in the content.
_CALL_TYPES = ("tool_use", "tool_call", "function_call", "custom_tool_call", "invalid_tool_call")
_THINKING_TYPES = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_MEDIA_TYPES = ("image", "file", "audio", "video")
_SOURCE_KEYS = {"base64": "data", "url": "url", "file_id": "file_id"}
_OF_THE_WHOLE_REPLY = ("tool_calls", "function_call", "reasoning", "tool_outputs", "__openai_function_call_ids__")
"""The keys of `additional_kwargs` that are not valid beside only a part of their reply."""


class PageoutMiddleware(AgentMiddleware):
    """Compacts what the model is sent, and adds the five tools. The graph's state keeps the whole history.

    `options` are those of `Pageout`. A thread's session is `prefix` and its `thread_id`.
    """

    def __init__(self, *, prefix: str = "langchain-", **options: Any) -> None:
        super().__init__()
        self._threads = Threads(prefix, translation.FORMAT, options)
        self.tools = list(map(self._tool, self._threads.tools))

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        conversation = _conversation_of(request.state["messages"])
        return _marked(handler(self._fit(request, conversation)), conversation)

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        conversation = _conversation_of(request.state["messages"])
        compacted = await asyncio.to_thread(self._fit, request, conversation)
        return _marked(await handler(compacted), conversation)

    def _fit(self, request: ModelRequest, conversation: str | None) -> ModelRequest:
        tools = list(map(_definition, request.tools))
        window = (getattr(request.model, "profile", None) or {}).get("max_input_tokens")
        pageout = self._threads.open(_thread_of(conversation), window, _cache_seconds(request.messages))
        messages = _Messages().fit(pageout, request.messages, request.system_prompt, tools)
        return request.override(messages=messages)

    def _tool(self, definition: Definition) -> BaseTool:
        def run(runtime: ToolRuntime, **arguments: Any) -> str:
            thread = _thread_of(_conversation_of(runtime.state["messages"]))
            return self._threads.open(thread).call(definition.name, arguments)

        return StructuredTool(**definition.about, args_schema=definition.schema, func=run)


def _thread_of(conversation: str | None) -> object:
    thread = get_config()["configurable"].get("thread_id")
    if conversation is None:
        return thread
    # The id comes from the messages, which may come from a client. It must never name a thread.
    return f"{thread or ''}/{conversation}"


def _cache_seconds(messages: Sequence[BaseMessage]) -> float | None:
    """By what the last reply says was written to the cache."""
    for message in reversed(messages):
        if isinstance(message, AIMessage) and message.usage_metadata:
            return lifetime_of_writes(message.usage_metadata.get("input_token_details"))
    return None


def _conversation_of(messages: Sequence[BaseMessage]) -> str | None:
    """None if the thread is enough. An agent that runs inside another graph shares the thread with it."""
    configured = get_config()["configurable"]
    is_nested = _NAMESPACE_SEPARATOR in configured.get("checkpoint_ns", "")
    if configured.get("thread_id") is not None and not is_nested:
        return None
    for message in reversed(messages):
        if _CONVERSATION in message.response_metadata:
            return str(message.response_metadata[_CONVERSATION])
    return new_id()


def _marked(response: ModelResponse, conversation: str | None) -> ModelResponse:
    """The reply carries its conversation's id to the tools, and to whatever goes on from these messages."""
    if conversation is not None:
        for message in response.result:
            message.response_metadata[_CONVERSATION] = conversation
    return response


def _definition(tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
    if isinstance(tool, dict):
        return tool
    return convert_to_openai_tool(tool)


class _Messages(Translator[AnyMessage]):
    def pieces(self, message: AnyMessage) -> Iterator[Piece]:
        if isinstance(message, ToolMessage):
            content = list(map(_block, _parts(message)))
            yield Piece("user", translation.result_block(message.tool_call_id, content, message.status == "error"))
            return
        role = _role(message)
        for part in _parts(message):
            if _type_of(part) not in _CALL_TYPES:
                yield Piece(role, _block(part), part)
        if isinstance(message, AIMessage):
            for call in (*message.tool_calls, *message.invalid_tool_calls):
                yield Piece(role, translation.call_block(call["id"] or "", call["name"] or "", call["args"]), call)

    def rebuild(self, message: AnyMessage, kept: list[Kept], is_complete: bool) -> AnyMessage:
        if isinstance(message, ToolMessage):
            return message.model_copy(update={"content": kept[0].entry.text})
        if is_complete:
            return _without_stale_thinking(message)
        if isinstance(message, AIMessage):
            return _part_of_reply(message, kept)
        return message.model_copy(update={"content": list(map(_users_part, kept))})

    def new_message(self, entry: Entry, tool: str) -> AnyMessage:
        if entry.kind == "call":
            return AIMessage("", tool_calls=[_call(entry)])
        if entry.kind == "result":
            status = "error" if entry.failed else "success"
            return ToolMessage(entry.text, tool_call_id=entry.call_id, name=tool, status=status)
        if entry.by_model:
            return AIMessage(entry.text)
        if entry.kind == "system":
            return SystemMessage(entry.text)
        if entry.kind == "other" and entry.block["type"] in ("image", "document"):
            return HumanMessage(content_blocks=HumanMessage([entry.block]).content_blocks)
        return HumanMessage(entry.text)

    def input_tokens(self, message: AnyMessage) -> int | None:
        if not isinstance(message, AIMessage):
            return None
        if message.usage_metadata is None:
            return 0
        return message.usage_metadata["input_tokens"]


def _role(message: BaseMessage) -> str:
    role = getattr(message, "role", None)
    if isinstance(message, AIMessage) or role == "assistant":
        return "assistant"
    if isinstance(message, SystemMessage) or role in ("system", "developer"):
        return "system"
    return "user"


def _parts(message: BaseMessage) -> Sequence[Any]:
    if isinstance(message.content, str) and message.content:
        return [message.content]
    return message.content or []


def _type_of(part: Any) -> Any:
    if isinstance(part, str):
        return "text"
    return part.get("type")


def _block(part: Any) -> Message:
    if isinstance(part, str):
        return translation.text_block(part)
    if _type_of(part) == "text":
        return translation.text_block(part.get("text", ""))
    if _type_of(part) in _THINKING_TYPES:
        return translation.thinking_block(str(part.get("thinking") or part.get("reasoning") or ""))
    # LangChain reads each provider's way to attach a file.
    for standard in HumanMessage([part]).content_blocks:
        fields: dict[str, Any] = dict(standard)
        for key, source_key in _SOURCE_KEYS.items():
            if fields["type"] in _MEDIA_TYPES and key in fields:
                return translation.media_block(fields.get("mime_type", fields["type"]), {source_key: fields[key]})
    return translation.opaque_block(part)


def _without_stale_thinking(message: AnyMessage) -> AnyMessage:
    """Claude's thinking is signed with all that came before it. OpenAI's reasoning must stay with the item after it."""
    content = []
    for part in _parts(message):
        is_stale = _type_of(part) in _THINKING_TYPES and not str(part.get("id")).startswith("rs_")
        if not is_stale:
            content.append(part)
    if content == message.content:
        return message
    return message.model_copy(update={"content": content})


def _part_of_reply(message: AIMessage, kept: list[Kept]) -> AIMessage:
    """Plain text and calls: ids, citations and the provider's own tools all point to the parts that have gone."""
    texts, calls = [], []
    for piece, entry, is_changed in kept:
        if entry.kind == "assistant":
            texts.append(entry.text)
        elif entry.kind == "call" and (is_changed or "error" in piece.part):
            calls.append(_call(entry))
        elif entry.kind == "call":
            calls.append(piece.part)
    update = {
        "content": "\n\n".join(texts),
        "tool_calls": calls,
        "invalid_tool_calls": [],
        "additional_kwargs": without_keys(message.additional_kwargs, *_OF_THE_WHOLE_REPLY),
    }
    return message.model_copy(update=update)


def _call(entry: Entry) -> dict[str, Any]:
    return {"type": "tool_call", "id": entry.call_id, "name": entry.tool, "args": entry.arguments_object}


def _users_part(kept: Kept) -> Any:
    if kept.is_changed:
        return translation.text_block(kept.entry.text)
    return kept.piece.part
