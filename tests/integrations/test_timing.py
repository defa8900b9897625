"""The window and the cache's lifetime, as the frameworks tell them."""

import itertools

import pytest

from pageout import BadInput
from support.frameworks import FRAMEWORK_MARKS, look, looks

pytestmark = FRAMEWORK_MARKS


def langchain(window, caches=False, **options):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    from pageout.integrations.langchain import PageoutMiddleware

    profile = {"max_input_tokens": window} if window else {"tool_calling": True}
    model = ChatAnthropic(model="claude-sonnet-5-5", profile=profile)
    middleware = [AnthropicPromptCachingMiddleware()] * caches + [PageoutMiddleware(**options)]
    create_agent(model, [look], middleware=middleware).invoke({"messages": ["Look."]})


def pydantic_ai(window, caches=False, **options):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel

    from pageout.integrations.pydantic_ai import PageoutCapability

    model = AnthropicModel("claude-sonnet-5-5", profile={"context_window": window})
    capabilities = [PageoutCapability(**options)]
    Agent(model, tools=[look], capabilities=capabilities, model_settings={"anthropic_cache": caches}).run_sync("Look.")


def openai_agents(**options):
    from agents import Agent, OpenAIResponsesModel, function_tool
    from openai import AsyncOpenAI

    from pageout.integrations.openai_agents import PageoutRunner

    agent = Agent("Looker", tools=[function_tool(look)], model=OpenAIResponsesModel("gpt-5.5", AsyncOpenAI()))
    PageoutRunner(**options).run_sync(agent, "Look.", max_turns=50)


def largest_request(api):
    return max(len(request.text) // 4 for request in api.turns)


def pausing_clock():
    """Six minutes pass before the twelfth call, and a second before each other."""
    return itertools.chain(range(11), itertools.count(371)).__next__


@pytest.mark.parametrize("framework", [langchain, pydantic_ai])
@pytest.mark.parametrize(
    ("window", "options"),
    [(12_000, {}), (12_000, {"trigger_tokens": "400k"}), (90_000, {"trigger_tokens": "10%", "budget_tokens": "5k"})],
)
def test_the_sizes_follow_the_models_window(api, framework, window, options):
    api.queue(*looks("a", 14), "Done.")
    framework(window, **options)
    assert 7_000 < largest_request(api) < 10_000


@pytest.mark.parametrize("framework", [langchain, pydantic_ai])
def test_a_share_of_an_unknown_window_leaves_the_settings_in_force(api, monkeypatch, framework):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "9k")
    api.queue(*looks("a", 14), "Done.")
    framework(None, trigger_tokens="1%")
    assert 7_000 < largest_request(api) < 10_000
    with pytest.raises(BadInput, match="up to 100%"):
        framework(None, trigger_tokens="200%")


@pytest.mark.parametrize("framework", [langchain, pydantic_ai])
@pytest.mark.parametrize("caches", [True, False])
def test_a_pause_compacts_only_where_the_framework_shows_the_lifetime(api, framework, caches):
    done = []
    api.queue(*looks("a", 14), "Done.")
    framework(200_000, caches, clock=pausing_clock(), on_compact=done.append, trigger_tokens="90k", budget_tokens="5k")
    assert len(done) == int(caches)


def test_the_agents_sdk_compacts_after_a_pause_that_is_longer_than_the_stated_lifetime(api):
    done = []
    api.queue(*looks("a", 14), "Done.")
    sizes = {"trigger_tokens": "90k", "budget_tokens": "5k"}
    openai_agents(clock=pausing_clock(), cache_seconds=300, on_compact=done.append, **sizes)
    assert len(done) == 1


def test_the_claude_agent_sdk_leaves_shares_and_settings_to_claude_code():
    from pageout.integrations.claude_agent_sdk import with_pageout

    assert with_pageout().env == {}
    assert with_pageout(trigger_tokens="60%", budget_tokens="20k").env == {
        "PAGEOUT_TRIGGER_TOKENS": "60%",
        "PAGEOUT_BUDGET_TOKENS": "20000",
    }
