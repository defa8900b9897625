"""Pageout as a Pydantic AI capability."""

import asyncio
import base64
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_ai import FunctionToolset, RunContext, Tool
from pydantic_ai import messages as parts
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestContext
from pydantic_core import to_jsonable_python

from pageout.conversation.entry import Entry, Message
from pageout.integrations import translation
from pageout.integrations.threads import Threads
from pageout.integrations.translation import Kept, Piece, Translator
from pageout.tools.definitions import Definition
from pageout.wires.caching import lifetime_of_ttl, longest

# Claude's thinking is signed with all that came before it, and has no id or this one.
_STALE_THINKING_IDS = (None, "redacted_thinking")
_OPENAI_REASONING = "rs_"


class PageoutCapability(AbstractCapability[Any]):
    """Compacts what the model is sent, and adds the five tools. The run's messages keep the whole history.

    `options` are those of `Pageout`. A conversation's session is `prefix` and its `conversation_id`.
    """

    def __init__(self, *, prefix: str = "pydantic-ai-", **options: Any) -> None:
        super().__init__()
        self._threads = Threads(prefix, translation.FORMAT, options)

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(list(map(self._tool, self._threads.tools)))

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        return replace(request_context, messages=await asyncio.to_thread(self._fit, ctx, request_context))

    def _fit(self, context: RunContext[Any], request: ModelRequestContext) -> list[ModelMessage]:
        parameters = request.model_request_parameters
        system = parts.InstructionPart.join(parameters.instruction_parts or [])
        tools = []
        for tool in (*parameters.function_tools, *parameters.output_tools):
            if not tool.defer_loading:
                tools.append([tool.name, tool.description, tool.parameters_json_schema])
        pageout = self._threads.open(context.conversation_id, request.model.context_window, _cache_seconds(request))
        return _Messages().fit(pageout, request.messages, system, tools)

    def _tool(self, definition: Definition) -> Tool[Any]:
        def run(context: RunContext[Any], /, **arguments: Any) -> str:
            return self._threads.open(context.conversation_id).call(definition.name, arguments)

        return Tool.from_schema(run, **definition.about, json_schema=definition.schema, takes_ctx=True, strict=False)


def _cache_seconds(request: ModelRequestContext) -> float | None:
    """What the settings and the cache points ask of Claude. Other providers may keep a prompt longer than asked."""
    if "claude" not in request.model.model_name:
        return None
    lifetimes = [lifetime_of_ttl(point.ttl) for point in _cache_points(request.messages)]
    retention = request.model.resolve_cache_retention(request.model_settings)
    if retention:
        lifetimes.append(retention.total_seconds())
    return longest(lifetimes)


def _cache_points(messages: Sequence[ModelMessage]) -> Iterator[parts.CachePoint]:
    for message in messages:
        for part in message.parts:
            if isinstance(part, parts.UserPromptPart) and not isinstance(part.content, str):
                yield from (item for item in part.content if isinstance(item, parts.CachePoint))


class _Messages(Translator[ModelMessage]):
    def pieces(self, message: ModelMessage) -> Iterator[Piece]:
        if isinstance(message, ModelResponse):
            for said in message.parts:
                yield Piece("assistant", _reply_block(said), (said, None))
            return
        # Results must follow their calls at once.
        for part in sorted(message.parts, key=_is_result, reverse=True):
            yield from _request_pieces(part)

    def rebuild(self, message: ModelMessage, kept: list[Kept], is_complete: bool) -> ModelMessage:
        if isinstance(message, ModelRequest):
            return replace(message, parts=list(map(_request_part, kept)))
        if is_complete:
            return replace(message, parts=[part for part in message.parts if not _is_stale(part)])
        return replace(message, parts=list(_parts_of_reply(message, kept)))

    def new_message(self, entry: Entry, tool: str) -> ModelMessage:
        if entry.kind == "call":
            return ModelResponse([parts.ToolCallPart(entry.tool, entry.arguments_object, entry.call_id)])
        if entry.kind == "result":
            outcome: Any = "failed" if entry.failed else "success"
            return ModelRequest([parts.ToolReturnPart(tool, entry.text, entry.call_id, outcome=outcome)])
        if entry.by_model:
            return ModelResponse([parts.TextPart(entry.text)])
        if entry.kind == "system":
            return ModelRequest([parts.SystemPromptPart(entry.text)])
        match entry.block:
            case {"source": {"data": data, "media_type": media_type}}:
                file = parts.BinaryContent(base64.b64decode(data), media_type=media_type)
                return ModelRequest([parts.UserPromptPart([file])])
        return ModelRequest([parts.UserPromptPart(entry.text)])

    def input_tokens(self, message: ModelMessage) -> int | None:
        if isinstance(message, ModelResponse):
            return message.usage.input_tokens
        return None


def _reply_block(part: parts.ModelResponsePart) -> Message:
    match part:
        case parts.TextPart():
            return translation.text_block(part.content)
        case parts.ThinkingPart():
            return translation.thinking_block(part.content)
        case parts.ToolCallPart():
            return translation.call_block(part.tool_call_id, part.tool_name, part.args_as_dict())
        case parts.FilePart():
            return _content_block(part.content)
    return _opaque_block(part)


def _is_result(part: parts.ModelRequestPart) -> bool:
    return isinstance(part, parts.ToolReturnPart)


def _request_pieces(part: parts.ModelRequestPart) -> Iterator[Piece]:
    """Each piece's `part` is the framework's part, and the item of its content where it has several."""
    match part:
        case parts.UserPromptPart(content=str(text)):
            yield Piece("user", translation.text_block(text), (part, None))
        case parts.UserPromptPart():
            for item in part.content:
                yield Piece("user", _content_block(item), (part, item))
        case parts.ToolReturnPart():
            content = [translation.text_block(part.model_response_str(wrap_if_error=False))]
            content += map(_content_block, part.files)
            block = translation.result_block(part.tool_call_id, content, part.outcome != "success")
            yield Piece("user", block, (part, None))
        case parts.SystemPromptPart():
            yield Piece("system", translation.text_block(part.content), (part, None))
        case _ if _holds_state(part):
            yield Piece("system", _opaque_block(part), (part, None))
        case _:
            yield Piece("user", _opaque_block(part), (part, None))


def _holds_state(part: parts.ModelRequestPart) -> bool:
    """Whether it changes the instructions, tools or settings for the rest of the conversation, and so must stay."""
    if isinstance(part, parts.StatePart | parts.InstructionCapabilityPart):
        return True
    if isinstance(part, parts.CapabilityPart):
        return part.compaction_survival is not None
    return not isinstance(part, parts.RetryFeedbackPart | parts.SpeechPart)


def _content_block(item: parts.UserContent) -> Message:
    match item:
        case str():
            return translation.text_block(item)
        case parts.TextContent():
            return translation.text_block(item.content)
        case parts.BinaryContent():
            return translation.media_block(item.media_type, {"data": item.base64})
        case parts.FileUrl():
            return translation.media_block(item.kind, {"url": item.url})
        case parts.UploadedFile():
            return translation.media_block(item.media_type, {"file_id": item.file_id})
    return _opaque_block(item)


def _opaque_block(part: Any) -> Message:
    # A part that is made anew for each request must still read the same.
    fields = to_jsonable_python(part, exclude={"timestamp"}, bytes_mode="base64", serialize_unknown=True)
    return translation.opaque_block(fields)


def _request_part(kept: Kept) -> Any:
    part, item = kept.piece.part
    if kept.is_changed and isinstance(part, parts.ToolReturnPart):
        # A typed result cannot hold a receipt.
        fields = {"outcome": part.outcome, "metadata": part.metadata, "timestamp": part.timestamp}
        return parts.ToolReturnPart(part.tool_name, kept.entry.text, part.tool_call_id, **fields)
    if kept.is_changed:
        return parts.UserPromptPart(kept.entry.text)
    if item is None:
        return part
    return replace(part, content=[item])


def _is_stale(part: parts.ModelResponsePart) -> bool:
    return isinstance(part, parts.ThinkingPart) and part.id in _STALE_THINKING_IDS


def _parts_of_reply(message: ModelResponse, kept: Sequence[Kept]) -> Iterator[parts.ModelResponsePart]:
    """Text and calls without their item ids, which tie them to the parts that have gone."""
    for thinking in message.parts:
        # Some providers want their reasoning back with every call.
        is_reasoning = isinstance(thinking, parts.ThinkingPart) and not _is_stale(thinking)
        if is_reasoning and not str(getattr(thinking, "id", "")).startswith(_OPENAI_REASONING):
            yield thinking
    for piece, entry, is_changed in kept:
        part, _ = piece.part
        if entry.kind == "assistant":
            yield parts.TextPart(entry.text)
        elif entry.kind == "call" and is_changed:
            yield replace(part, id=None, args=entry.arguments_object)
        elif entry.kind == "call":
            yield replace(part, id=None)
