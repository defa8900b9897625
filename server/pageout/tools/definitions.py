"""The tools as they are offered to a model: within its scope, and in the shape of its API."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pageout.errors import BadInput
from pageout.scopes import scopes_within
from pageout.tools import manual

CALLERS_OWN = (
    "messages",
    "trigger_tokens",
    "reserve_tokens",
    "format",
    "tool_output",
    "window_tokens",
    "idle_seconds",
    "cache_seconds",
)
"""The arguments that the loop or the host sets. Its model has no use for them."""
READERS = (manual.CheckpointRead, manual.TranscriptSearch)
"""The only tools that may be about another session."""


class Definition(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]

    @property
    def about(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description}


def definitions(scope: str | None, is_automatic: bool = True) -> list[Definition]:
    """The five tools. With a scope, they are for a model whose session is chosen for it, and offer nothing beyond.

    Unless compaction `is_automatic`, they do not urge the model to compact.
    """
    return [_definition(name, arguments, scope, is_automatic) for name, arguments in manual.TOOLS.items()]


def _definition(name: str, arguments: type[manual.Arguments], scope: str | None, is_automatic: bool) -> Definition:
    description, schema = manual.description_of(name, is_automatic), manual.schema_of(arguments)
    if scope is None:
        return Definition(name, description, schema)
    properties = schema["properties"]
    hidden = list(CALLERS_OWN)
    if "scope" in properties:
        properties["scope"]["enum"] = list(scopes_within(scope))
    if arguments not in READERS:
        hidden.append("session")
    if scope == "session":
        hidden += ["session", "scope"]
        description = description.removesuffix(manual.LISTS_SESSIONS)
    for argument in hidden:
        properties.pop(argument, None)
    return Definition(name, description, schema)


def for_api(api: str, scope: str, is_automatic: bool) -> list[Any]:
    """The tools as items of that API's list of tools."""
    if api not in _SHAPES:
        raise BadInput(f"api must be one of {', '.join(_SHAPES)}, not {api!r}.")
    shaped = list(map(_SHAPES[api], definitions(scope, is_automatic)))
    if api == "gemini":
        return [{"functionDeclarations": shaped}]
    return shaped


_SHAPES: dict[str, Callable[[Definition], dict[str, Any]]] = {
    "anthropic": lambda tool: {**tool.about, "input_schema": tool.schema},
    "openai-chat": lambda tool: {"type": "function", "function": {**tool.about, "parameters": tool.schema}},
    "openai-responses": lambda tool: {"type": "function", **tool.about, "parameters": tool.schema, "strict": False},
    "gemini": lambda tool: {**tool.about, "parametersJsonSchema": tool.schema},
    "bedrock": lambda tool: {"toolSpec": {**tool.about, "inputSchema": {"json": tool.schema}}},
}
