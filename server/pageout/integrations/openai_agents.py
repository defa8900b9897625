"""Pageout as a runner for the OpenAI Agents SDK."""

import asyncio
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from agents import (
    Agent,
    AgentBase,
    FunctionTool,
    ModelResponse,
    RunConfig,
    RunContextWrapper,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
)
from agents.run import CallModelData, ModelInputData

from pageout.errors import BadInput
from pageout.integrations.threads import Threads, new_id
from pageout.loop import Pageout
from pageout.tools.definitions import Definition

_SERVER_SIDE_HISTORY = ("previous_response_id", "auto_previous_response_id", "conversation_id")
_LAST_USAGE = "input tokens of the last reply"

_current_run: ContextVar["_Run | None"] = ContextVar("pageout_run", default=None)


class PageoutRunner:
    """Use it in place of `Runner`. It filters each model call's input, and adds the five tools to the run's agents.

    `options` are those of `Pageout`. A run's session is `prefix` and its `session.session_id`, or its `group_id`.
    """

    def __init__(self, *, prefix: str = "openai-agents-", **options: Any) -> None:
        self._threads = Threads(prefix, "openai-responses", options)

    async def run(self, starting_agent: Agent[Any], input: Any, **arguments: Any) -> RunResult:
        with self._running(starting_agent, arguments) as changed:
            return await Runner.run(starting_agent, input, **changed)

    def run_sync(self, starting_agent: Agent[Any], input: Any, **arguments: Any) -> RunResult:
        with self._running(starting_agent, arguments) as changed:
            return Runner.run_sync(starting_agent, input, **changed)

    def run_streamed(self, starting_agent: Agent[Any], input: Any, **arguments: Any) -> RunResultStreaming:
        with self._running(starting_agent, arguments) as changed:
            return Runner.run_streamed(starting_agent, input, **changed)

    @contextmanager
    def _running(self, agent: Agent[Any], arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The arguments for `Runner`. The tasks that it starts meanwhile know their run."""
        for name in _SERVER_SIDE_HISTORY:
            if arguments.get(name):
                raise BadInput(f"With {name}, OpenAI holds the history, and Pageout cannot compact it. Use a session.")
        config = arguments.get("run_config") or {}
        if isinstance(config, dict):
            config = RunConfig(**config)
        thread = config.group_id or new_id()
        if arguments.get("session") is not None:
            thread = arguments["session"].session_id
        run = _Run(self._threads.open(thread), self._threads.tools, config, arguments.get("hooks") or RunHooks())
        run.take_in(agent)
        token = _current_run.set(run)
        try:
            yield arguments | {"run_config": replace(config, call_model_input_filter=run.filter), "hooks": run}
        finally:
            _current_run.reset(token)


class _Run(RunHooks[Any]):
    """One run's conversation. The caller's own filter and hooks run first."""

    def __init__(self, pageout: Pageout, tools: list[Definition], config: RunConfig, hooks: RunHooks[Any]) -> None:
        self.pageout = pageout
        self._tools = tools
        self._callers_filter = config.call_model_input_filter
        self._callers_hooks = hooks
        self._agents: list[Agent[Any]] = []
        self._usage: int | None = None
        for name in dir(hooks):
            if name.startswith("on_") and name not in vars(_Run):
                setattr(self, name, getattr(hooks, name))

    def take_in(self, agent: Agent[Any]) -> None:
        """The agent itself gets the tools, since a paused run is tied to it. They are hidden outside such a run."""
        self._agents.append(agent)
        has_them = any(getattr(tool, "is_enabled", None) is _is_in_a_run for tool in agent.tools)
        # The SDK refuses any change to the tools of an agent that another run is using.
        if not has_them:
            agent.tools = [*agent.tools, *map(_tool, self._tools)]

    def includes(self, agent: AgentBase[Any]) -> bool:
        """An agent that is used as a tool inherits the filter, but has a conversation of its own."""
        return any(agent is known for known in self._agents)

    async def filter(self, data: CallModelData[Any]) -> ModelInputData:
        given = data.model_data
        if self._callers_filter:
            filtered = self._callers_filter(data)
            given = await filtered if inspect.isawaitable(filtered) else filtered
        if not self.includes(data.agent):
            return given
        return replace(given, input=await asyncio.to_thread(self._fit, given, data.agent))

    def _fit(self, given: ModelInputData, agent: Agent[Any]) -> list[Any]:
        if self._usage is None:
            self._usage = self.pageout.session.recall(_LAST_USAGE)
        tools = []
        for tool in agent.tools:
            if isinstance(tool, FunctionTool):
                tools.append([tool.name, tool.description, tool.params_json_schema])
        return self.pageout.fit(given.input, system=given.instructions, tools=tools, usage=self._usage)

    async def on_handoff(self, context: RunContextWrapper[Any], from_agent: Agent[Any], to_agent: Agent[Any]) -> None:
        self.take_in(to_agent)
        await self._callers_hooks.on_handoff(context, from_agent, to_agent)

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        self._usage = response.usage.input_tokens
        await self._callers_hooks.on_llm_end(context, agent, response)

    async def on_agent_end(self, context: Any, agent: Agent[Any], output: Any) -> None:
        # The SDK's items hold no usage, and the next run may be in another process.
        await asyncio.to_thread(self.pageout.session.remember, _LAST_USAGE, self._usage)
        await self._callers_hooks.on_agent_end(context, agent, output)


def _is_in_a_run(_context: RunContextWrapper[Any], agent: AgentBase[Any]) -> bool:
    run = _current_run.get()
    return run is not None and run.includes(agent)


def _tool(definition: Definition) -> FunctionTool:
    async def invoke(_context: Any, arguments: str) -> str:
        run = _current_run.get()
        assert run is not None
        return await run.pageout.acall(definition.name, arguments)

    return FunctionTool(
        **definition.about,
        params_json_schema=definition.schema,
        on_invoke_tool=invoke,
        strict_json_schema=False,
        is_enabled=_is_in_a_run,
    )
