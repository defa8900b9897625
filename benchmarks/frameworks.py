"""Each integration beside its framework's own trimming or summarising: python benchmarks/frameworks.py [NAME...]

The real framework runs one generated session against the tests' scripted API. A call's time is all that passes between
two requests, so the row with no compaction is the floor. A summary is scripted: it costs tokens here, but no time.
The Claude Agent SDK's rows need the pinned Claude Code of tests/hosts.
"""

import asyncio
import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import inputs

from pageout.conversation import tokens
from pageout.settings import DEFAULTS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.claude_code import QUIET
from support.frameworks import environment_for
from support.real_hosts import Sandbox, host_command
from support.responses_route import RESPONSES_ROUTES
from support.scripted_api import Call, Reply, Request, Response, ScriptedApi, json_response

TURNS, STEPS_PER_TURN = 6, 11
TRIGGER, BUDGET = 24_000, 8_000
SIZES = {"trigger_tokens": TRIGGER, "budget_tokens": BUDGET}
MODEL = "gpt-5.5"
OUTPUT_PRICE = 5
SUMMARY = "The modules so far were read and tidied. " * 100
"""About 1,000 tokens."""
PROMPTS = [inputs.opening()[0]["content"], *(f"Good. Now go on with part {n}." for n in range(1, TURNS))]
RESULTS = [step[1]["content"][0]["content"] for step in itertools.islice(inputs.steps(1), TURNS * STEPS_PER_TURN)]

Way = Callable[[], None]
Ways = Iterator[tuple[str, Way]]


def look(step: int) -> str:
    """Take the next step."""
    return RESULTS[step]


def langchain() -> Ways:
    from langchain.agents import create_agent, middleware
    from langchain.chat_models import init_chat_model
    from langgraph.checkpoint.memory import InMemorySaver

    from pageout.integrations.langchain import PageoutMiddleware

    def model():
        return init_chat_model(f"openai:{MODEL}", use_responses_api=True)

    def run(*added) -> None:
        agent = create_agent(model(), [look], middleware=added, checkpointer=InMemorySaver())
        for prompt in PROMPTS:
            agent.invoke({"messages": [prompt]}, {"configurable": {"thread_id": "bench"}})

    summarising = {"trigger": ("tokens", TRIGGER), "keep": ("tokens", BUDGET - tokens.count(SUMMARY))}
    # By default it gives up on a turn of more than 4,000 tokens, and drops the history with no summary.
    summarising["trim_tokens_to_summarize"] = None
    clearing = [middleware.ClearToolUsesEdit(trigger=TRIGGER)]
    yield "none", run
    yield "`SummarizationMiddleware`", lambda: run(middleware.SummarizationMiddleware(model(), **summarising))
    yield "`ContextEditingMiddleware`", lambda: run(middleware.ContextEditingMiddleware(edits=clearing))
    yield "Pageout", lambda: run(PageoutMiddleware(**SIZES))


def pydantic_ai() -> Ways:
    from pydantic_ai import Agent
    from pydantic_ai.capabilities import CompactionThreshold, NativeCompaction

    from pageout.integrations.pydantic_ai import PageoutCapability

    async def run(*added) -> None:
        agent = Agent(f"openai-responses:{MODEL}", tools=[look], capabilities=added)
        history = None
        for prompt in PROMPTS:
            history = (await agent.run(prompt, message_history=history)).all_messages()

    yield "none", lambda: asyncio.run(run())
    yield "`NativeCompaction`", lambda: asyncio.run(run(CompactionThreshold(tokens=TRIGGER), NativeCompaction()))
    yield "Pageout", lambda: asyncio.run(run(PageoutCapability(**SIZES)))


def openai_agents() -> Ways:
    from agents import Agent, OpenAIResponsesModel, RunConfig, Runner, SQLiteSession, function_tool
    from agents.extensions import ToolOutputTrimmer
    from openai import AsyncOpenAI

    from pageout.integrations.openai_agents import PageoutRunner

    async def run(runner, config=None) -> None:
        agent = Agent("Engineer", tools=[function_tool(look)], model=OpenAIResponsesModel(MODEL, AsyncOpenAI()))
        session = SQLiteSession("bench")
        for prompt in PROMPTS:
            await runner.run(agent, prompt, session=session, run_config=config, max_turns=STEPS_PER_TURN + 1)

    trimming = RunConfig(call_model_input_filter=ToolOutputTrimmer())
    yield "none", lambda: asyncio.run(run(Runner))
    yield "`ToolOutputTrimmer`", lambda: asyncio.run(run(Runner, trimming))
    yield "Pageout", lambda: asyncio.run(run(PageoutRunner(**SIZES)))


def claude_agent_sdk() -> Ways:
    from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

    from pageout.integrations.claude_agent_sdk import with_pageout

    def options(**env: str) -> ClaudeAgentOptions:
        (claude,) = host_command("claude-code")
        folder = Path(os.environ["HOME"])
        for step, text in enumerate(RESULTS):
            (folder / f"{step}.txt").write_text(text)
        model = "claude-sonnet-5-5"
        return ClaudeAgentOptions(model=model, tools=["Read"], setting_sources=[], cli_path=claude, cwd=folder, env=env)

    async def run(chosen: ClaudeAgentOptions) -> None:
        async with ClaudeSDKClient(chosen) as client:
            for prompt in PROMPTS:
                await client.query(prompt)
                async for _ in client.receive_response():
                    pass

    # The host's threshold is a share of this window, less 20,000 for the reply.
    share = 100 * TRIGGER / 180_000
    threshold = {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "200000", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": str(share)}
    yield "its own summary", lambda: asyncio.run(run(options(**threshold)))
    yield "Pageout", lambda: asyncio.run(run(with_pageout(options(), **SIZES)))


class Model:
    """Takes each turn's steps and then answers. It notes each request, and how long the framework took to send it."""

    def __init__(self) -> None:
        self.requests: list[tuple[Request, bool]] = []
        """Each with whether it asks for a summary."""
        self.gaps: list[float] = []
        self._answered_at = 0.0

    def __call__(self, request: Request) -> Reply:
        now = time.perf_counter()
        turn, step = divmod(len(self.gaps), STEPS_PER_TURN + 1)
        self.gaps.append((now - self._answered_at) * 1_000)
        self.requests.append((request, False))
        self._answered_at = now
        if step == STEPS_PER_TURN:
            return Reply("That part is done.")
        number = turn * STEPS_PER_TURN + step
        call = Call("look", {"step": number})
        if "messages" in request.body:
            call = Call("Read", {"file_path": f"{os.environ['HOME']}/{number}.txt"})
        return Reply(f"Next is step {number}.", [call])

    def summarise(self, request: Request) -> str | None:
        last = json.dumps(request.body.get("messages", [])[-1:])
        if request.body.get("tools") and "detailed summary" not in last:
            return None
        self.requests.append((request, True))
        return f"<summary>{SUMMARY}</summary>"

    def compact(self, _api: ScriptedApi, request: Request) -> Response:
        """OpenAI's own compaction, which keeps the user's messages."""
        self.requests.append((request, True))
        kept = [item for item in request.body["input"] if item.get("role") == "user"]
        item = {"type": "compaction", "id": f"cmp_{len(self.requests)}", "encrypted_content": SUMMARY}
        details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0, **details}
        about = {"id": f"resp_{len(self.requests)}", "object": "response.compaction", "created_at": 0}
        return json_response({**about, "output": [*kept, item], "usage": usage})


def blocks_of(request: Request) -> list[str]:
    """The request in the order in which a prompt cache sees it, without its cache marks."""
    body = request.body
    blocks = [body.get("tools"), body.get("system"), body.get("instructions")]
    for item in body.get("messages") or body["input"]:
        content = item.get("content", [item])
        blocks += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [json.dumps(without_marks(block), sort_keys=True) for block in blocks]


def without_marks(value):
    if isinstance(value, list):
        return list(map(without_marks, value))
    if isinstance(value, dict):
        return {key: without_marks(item) for key, item in value.items() if key != "cache_control"}
    return value


def common_start(before: list[str], after: list[str]) -> Iterator[str]:
    for old, new in zip(before, after, strict=False):
        if old != new:
            return
        yield new


def account(requests: list[tuple[Request, bool]]) -> tuple[int, int, int]:
    """The cache breaks, the largest request, and the bill in plain input tokens."""
    breaks, largest, bill = 0, 0, 0.0
    before: list[str] = []
    for request, is_for_a_summary in requests:
        blocks = blocks_of(request)
        shared = list(common_start(before, blocks))
        cached, size = sum(map(tokens.count, shared)), sum(map(tokens.count, blocks))
        bill += cached * DEFAULTS["cache_read_price"]
        if is_for_a_summary:
            bill += size - cached + tokens.count(SUMMARY) * OUTPUT_PRICE
            continue
        bill += (size - cached) * DEFAULTS["cache_write_price"]
        breaks += len(shared) < len(before)
        largest = max(largest, size)
        before = blocks
    return breaks, largest, round(bill)


def measure(framework: str, name: str, way: Way) -> None:
    model = Model()
    routes = {**RESPONSES_ROUTES, r"/responses/compact$": model.compact}
    with TemporaryDirectory() as folder, ScriptedApi(model, routes, aside=model.summarise) as api:
        # No framework or host may see this machine's own keys and settings.
        environment = Sandbox(folder, **environment_for(api), **dict.fromkeys(QUIET, "1")).env
        os.environ.clear()
        os.environ.update(environment)
        way()
    assert len(model.gaps) == TURNS * (STEPS_PER_TURN + 1), f"{name} made {len(model.gaps)} calls"
    gaps = model.gaps[1:]
    summaries = len(model.requests) - len(model.gaps)
    breaks, largest, bill = account(model.requests)
    figures = f"{median(gaps):.1f} | {mean(gaps):.1f} | {summaries} | {breaks} | {largest:,} | {bill:,}"
    print(f"| {framework} | {name} | {figures} |", flush=True)


FRAMEWORKS = {ways.__name__: ways for ways in (langchain, pydantic_ai, openai_agents, claude_agent_sdk)}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= FRAMEWORKS.keys():
        sys.exit(f"The frameworks are {', '.join(FRAMEWORKS)}.")
    print("| Framework | Compaction | Median ms a call | Mean | Summaries | Cache breaks | Largest request | Bill |")
    print("|---|---|---|---|---|---|---|---|")
    for chosen in sys.argv[1:] or FRAMEWORKS:
        for way_name, way in FRAMEWORKS[chosen]():
            measure(chosen, way_name, way)
