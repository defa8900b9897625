"""Pageout for an agent loop of your own."""

import asyncio
import inspect
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pageout.compaction.options import Options
from pageout.conversation import tokens
from pageout.errors import BadInput, StoreError
from pageout.operations.compact import Compaction
from pageout.protocols import Host
from pageout.scopes import scopes_within
from pageout.session import Session
from pageout.tools import calls, definitions, manual
from pageout.wires.caching import lifetime_in_request, lifetime_in_usage, longest
from pageout.wires.content import parse_arguments
from pageout.wires.usage import input_tokens

Api = Literal["anthropic", "openai-chat", "openai-responses", "gemini", "bedrock"]


class _Loop(Host):
    names_callers = True


_HOST = _Loop("python")
_LAST_FIT = "last fit at"


class Pageout:
    """Call `fit` before every model call, offer the model `tools`, and pass its calls of them to `call`.

    The model's tools reach no further than `scope`. `on_compact` is given each compaction.
    With a `clock` such as `time.time`, it also compacts after a pause in which the prompt cache has expired.
    `options` are those of `Session.compact`, and apply to every `fit`. A wrong one raises `BadInput` here.
    """

    instructions = manual.INSTRUCTIONS
    tool_names = frozenset(manual.TOOLS)

    def __init__(
        self,
        session: str | None = None,
        *,
        home: Path | str | None = None,
        tenant: str | None = None,
        scope: Literal["session", "project", "all"] = "session",
        on_compact: Callable[[Compaction], object] | None = None,
        clock: Callable[[], float] | None = None,
        **options: Any,
    ) -> None:
        self._reserve = Options.of(**options).reserve_tokens
        scopes_within(scope)
        _check_callback(on_compact)
        if clock is not None and not callable(clock):
            raise BadInput("clock must be a function that gives the time in seconds, such as time.time.")
        self.session = Session(session, home=home, tenant=tenant, project=Path.cwd(), host=_HOST.name)
        self.scope = scope
        self.on_compact = on_compact
        self.clock = clock
        self.options = options
        self.instructions = manual.instructions(self.session.settings.auto_compact)
        self.last: Compaction | None = None
        """The outcome of the newest `fit`."""

    def fit(self, messages: Any, *, system: Any = None, tools: Any = None, usage: Any = None) -> list[Any]:
        """The history to send. `system` and `tools` count against the trigger and the budget.

        With the `usage` of the newest reply in `messages`, the sizes are in that model's own tokens.
        """
        options = dict(self.options)
        options["reserve_tokens"] = self._reserve + tokens.beside(system, tools)
        if usage is not None:
            options["reported_tokens"] = input_tokens(usage)
        if self.clock:
            now = self.clock()
            options = self._pause(now, [messages, system, tools], usage) | _given(options)
        self.last = result = self.session.compact(messages, **options)
        if self.clock:
            self._note_time(now)
        if result.status == "cannot_fit":
            warnings.warn(result.line, RuntimeWarning, stacklevel=2)
        if result.status == "compacted" and self.on_compact:
            self.on_compact(result)
        return result.messages

    def _pause(self, now: float, request: list[Any], usage: Any) -> dict[str, Any]:
        """The options that describe the time since the last `fit`, which may have been in another process."""
        last = None
        with suppress(StoreError):
            last = self.session.recall(_LAST_FIT)
        if last is None:
            return {}
        lifetime = longest([lifetime_in_request(request), lifetime_in_usage(usage)])
        return {"idle_seconds": max(now - last, 0), "cache_seconds": lifetime}

    def _note_time(self, now: float) -> None:
        # `compact` has warned of a store that cannot be written.
        with suppress(StoreError):
            self.session.remember(_LAST_FIT, now)

    def tools(self, api: Api = "anthropic") -> list[Any]:
        """The five tools, as that API defines tools."""
        return definitions.for_api(api, self.scope, self.session.settings.auto_compact)

    def call(self, name: str, arguments: Any) -> str:
        """Run the model's call of one of `tool_names`. A mistake of the model's comes back as text for it to read."""
        given = parse_arguments(arguments or {})
        try:
            if not isinstance(given, dict):
                raise BadInput("The arguments must be a JSON object.")
            return calls.run_confined(self.session, self.scope, _HOST, name, given).text
        except BadInput as error:
            return f"Error: {error}"

    async def afit(self, messages: Any, *, system: Any = None, tools: Any = None, usage: Any = None) -> list[Any]:
        return await asyncio.to_thread(self.fit, messages, system=system, tools=tools, usage=usage)

    async def acall(self, name: str, arguments: Any) -> str:
        return await asyncio.to_thread(self.call, name, arguments)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_callback(on_compact: object) -> None:
    if on_compact is None:
        return
    if not callable(on_compact) or inspect.iscoroutinefunction(on_compact):
        raise BadInput("on_compact must be a plain function, not an async one, that takes the Compaction.")
