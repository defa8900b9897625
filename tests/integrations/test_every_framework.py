"""What each in-process integration promises, on the real framework. They are slow to import, so tests import them."""

import asyncio

import pytest

from pageout import BadInput, Session
from support.frameworks import FRAMEWORK_MARKS, SIZES, cache_breaks, look, looks, newest, search, sent
from support.histories import text_of
from support.scripted_api import Reply
from support.validity import anthropic_fault, responses_fault

pytestmark = FRAMEWORK_MARKS


class LangChain:
    prefix = "langchain-"

    def __init__(self, provider, **options):
        from langchain.agents import create_agent
        from langchain.chat_models import init_chat_model
        from langgraph.checkpoint.memory import InMemorySaver

        from pageout.integrations.langchain import PageoutMiddleware

        model = init_chat_model("anthropic:claude-sonnet-5-5")
        if provider == "openai":
            model = init_chat_model("openai:gpt-5.5", use_responses_api=True)
        middleware = [PageoutMiddleware(**options)]
        self.with_threads = create_agent(model, [look], middleware=middleware, checkpointer=InMemorySaver())
        self.without = create_agent(model, [look], middleware=middleware)

    def say(self, text, thread=None):
        if thread is None:
            return self.without.invoke({"messages": [text]})
        return self.with_threads.invoke({"messages": [text]}, {"configurable": {"thread_id": thread}})

    async def asay(self, text):
        return await self.without.ainvoke({"messages": [text]})


class PydanticAi:
    prefix = "pydantic-ai-"

    def __init__(self, provider, **options):
        from pydantic_ai import Agent

        from pageout.integrations.pydantic_ai import PageoutCapability

        model = {"anthropic": "anthropic:claude-sonnet-5-5", "openai": "openai-responses:gpt-5.5"}[provider]
        self.agent = Agent(model, system_prompt="Be brief.", tools=[look], capabilities=[PageoutCapability(**options)])
        self.histories = {}

    def say(self, text, thread=None):
        result = self.agent.run_sync(text, conversation_id=thread, message_history=self.histories.get(thread))
        if thread is not None:
            self.histories[thread] = result.all_messages()

    async def asay(self, text):
        await self.agent.run(text)


class OpenAiAgents:
    prefix = "openai-agents-"

    def __init__(self, _provider, **options):
        from agents import Agent, OpenAIResponsesModel, function_tool
        from openai import AsyncOpenAI

        from pageout.integrations.openai_agents import PageoutRunner

        self.agent = Agent("Looker", tools=[function_tool(look)], model=OpenAIResponsesModel("gpt-5.5", AsyncOpenAI()))
        self.runner = PageoutRunner(**options)
        self.sessions = {}

    def say(self, text, thread=None):
        from agents import SQLiteSession

        if thread is not None and thread not in self.sessions:
            self.sessions[thread] = SQLiteSession(thread)
        self.runner.run_sync(self.agent, text, session=self.sessions.get(thread), max_turns=50)

    async def asay(self, text):
        await self.runner.run(self.agent, text, max_turns=50)


WITH_EACH_API = [
    (LangChain, "anthropic"),
    (LangChain, "openai"),
    (PydanticAi, "anthropic"),
    (PydanticAi, "openai"),
    (OpenAiAgents, "openai"),
]
each_framework = pytest.mark.parametrize("framework", [LangChain, PydanticAi, OpenAiAgents])


@pytest.mark.parametrize(("framework", "provider"), WITH_EACH_API)
def test_a_thread_is_compacted_now_and_then_and_stays_searchable(api, framework, provider):
    compactions = []
    agent = framework(provider, on_compact=compactions.append, **SIZES)
    api.queue(*looks("early", 10), "Seen.", *looks("late", 10), search(query="early0x row 33"), "Done.")
    agent.say("Look around. Never use green.", "ada")
    agent.say("Look again.", "ada")

    assert 2 <= len(compactions) == cache_breaks(api) <= 8
    assert all("Never use green." in text_of(request) for request in sent(api))
    assert "early0x row 33 holds" not in text_of(sent(api)[-2])
    assert "early0x row 33 holds" in newest(api)
    assert [info.name for info in Session().sessions()] == [f"{framework.prefix}ada"]
    originals = [item for request in sent(api) for item in request[-3:]]
    for request in sent(api):
        fault = anthropic_fault(request) if provider == "anthropic" else responses_fault(request, originals)
        assert fault is None


@each_framework
@pytest.mark.parametrize("threads", [("ada", "bob"), (None, None), ("x" * 300 + "\nada", "x" * 300 + "\nbob")])
def test_one_conversation_cannot_read_another(api, framework, threads):
    agent = framework("openai")
    api.queue(*looks("locker", 1), search(query="locker0x"), "Noted.")
    agent.say("Hello.", threads[0])
    assert "locker0x row" in newest(api)

    (adas,) = Session().sessions()
    attempts = [{"query": "holds"}, {"query": "holds", "scope": "all"}, {"ref": "po:3-9"}]
    api.queue(*(search(**attempt) for attempt in attempts), search(ref=f"po:{adas.name}:1-5"), "Nothing.")
    agent.say("Hello.", threads[1])
    assert "Only this conversation" in newest(api)
    assert "locker0x" not in api.turns[-1].text


@each_framework
def test_async_conversations_run_at_once_and_stay_apart(api, framework):
    scripts = {name: [*looks(name, 8), search(query="row 33 holds"), "Done."] for name in ("heron", "otter")}
    api.otherwise = lambda request: scripts["heron" if "Find heron" in request.text else "otter"].pop(0)
    agent = framework("openai", **SIZES)

    async def both():
        await asyncio.gather(agent.asay("Find heron."), agent.asay("Find otter."))

    asyncio.run(both())
    assert scripts == {"heron": [], "otter": []}
    assert sum("Hits in" in request.text and "pageout-checkpoint" in request.text for request in api.turns) == 2
    assert not any("heron" in request.text and "otter" in request.text for request in api.turns)


@each_framework
@pytest.mark.parametrize(("reported", "is_compacted"), [(1_000, False), (20_000, True)])
def test_the_usage_of_the_last_run_counts_in_the_next(api, framework, reported, is_compacted):
    agent = framework("openai", trigger_tokens=12_000)
    steps = [*looks("thing", 4), Reply("Seen.")]
    steps[-1].input_tokens = reported
    api.queue(*steps, "Yes.")
    agent.say("Look around.", "ada")
    agent.say("Sure?", "ada")
    assert ("pageout-checkpoint" in api.turns[-1].text) == is_compacted


@each_framework
@pytest.mark.parametrize("options", [{"trigger": 5}, {"session": "shared"}, {"scope": "everyone"}, {"prefix": None}])
def test_a_wrong_option_is_refused_at_construction(api, framework, options):
    with pytest.raises(BadInput, match=next(iter(options))):
        framework("openai", **options)
