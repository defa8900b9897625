"""Pageout for an agent loop of your own."""

import asyncio
import warnings
from pathlib import Path
from typing import Any, Literal

from pageout.conversation import tokens
from pageout.errors import BadInput
from pageout.operations.compact import Compaction
from pageout.protocols import Host
from pageout.session import Session
from pageout.tools import calls, manual
from pageout.wires.content import parse_arguments

# The loop sets these; its model has no use for them.
_LOOPS_OWN = ("messages", "session", "trigger_tokens", "reserve_tokens")


class Pageout:
    """Call `fit` before every model call, offer the model `tools`, and pass its calls of them to `call`.

    `options` are those of `Session.compact`, and apply to every `fit`.
    """

    instructions = manual.INSTRUCTIONS
    tool_names = frozenset(manual.TOOLS)

    def __init__(self, session: str | None = None, *, home: Path | str | None = None, **options: Any) -> None:
        self.session = Session(session, home=home, project=Path.cwd(), host="python")
        self.options = options
        self.last: Compaction | None = None
        """The outcome of the newest `fit`."""

    def fit(self, messages: Any, *, system: Any = None, tools: Any = None) -> list[Any]:
        """The history to send and to go on from. `system` and `tools` count against the trigger and the budget."""
        beside = tokens.beside(system, tools)
        options = self.options | {"reserve_tokens": self.options.get("reserve_tokens", 0) + beside}
        self.last = self.session.compact(messages, **options)
        if self.last.status == "cannot_fit":
            warnings.warn(self.last.line, RuntimeWarning, stacklevel=2)
        return self.last.messages

    def tools(self, api: Literal["anthropic", "openai-chat", "openai-responses"] = "anthropic") -> list[Any]:
        """The five tools, as that API defines tools."""
        defined: list[Any] = []
        for name, arguments in manual.TOOLS.items():
            schema = manual.schema_of(arguments)
            schema["properties"] = {key: shape for key, shape in schema["properties"].items() if key not in _LOOPS_OWN}
            about = {"name": name, "description": manual.description_of(arguments)}
            shapes = {
                "anthropic": {**about, "input_schema": schema},
                "openai-chat": {"type": "function", "function": {**about, "parameters": schema}},
                "openai-responses": {"type": "function", **about, "parameters": schema, "strict": False},
            }
            if api not in shapes:
                raise BadInput(f"api must be one of {', '.join(shapes)}, not {api!r}.")
            defined.append(shapes[api])
        return defined

    def call(self, name: str, arguments: Any) -> str:
        """Run the model's call of one of `tool_names`. A mistake of the model's comes back as text for it to read."""
        given = parse_arguments(arguments or {})
        try:
            if not isinstance(given, dict):
                raise BadInput("The arguments must be a JSON object.")
            checked = calls.checked(name, {key: value for key, value in given.items() if key not in _LOOPS_OWN})
            return calls.run(self.session, Host("python"), checked).text
        except BadInput as error:
            return f"Error: {error}"

    async def afit(self, messages: Any, *, system: Any = None, tools: Any = None) -> list[Any]:
        return await asyncio.to_thread(self.fit, messages, system=system, tools=tools)

    async def acall(self, name: str, arguments: Any) -> str:
        return await asyncio.to_thread(self.call, name, arguments)
