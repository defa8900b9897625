"""What is particular to the OpenAI Agents SDK: handoffs, agents as tools, streaming, and the caller's own hooks."""

import asyncio

import pytest

from pageout import BadInput, Session
from support.frameworks import FRAMEWORK_MARKS, newest, search
from support.scripted_api import Call, Reply

pytestmark = FRAMEWORK_MARKS


@pytest.fixture
def agents(api):
    import agents

    agents.set_tracing_disabled(True)
    return agents


@pytest.fixture
def runner(agents):
    from pageout.integrations.openai_agents import PageoutRunner

    return PageoutRunner()


def tool_names(request):
    return [tool["name"] for tool in request.body.get("tools", [])]


def test_the_tools_follow_a_handoff_and_are_hidden_from_other_runs(api, agents, runner):
    billing = agents.Agent("billing")
    front = agents.Agent("front", handoffs=[billing])
    for _ in range(2):
        api.queue(Reply(calls=[Call("transfer_to_billing")]), search(query="heron"), "Done.")
        runner.run_sync(front, "The code is heron.")
        assert "The code is heron." in newest(api)
        assert tool_names(api.turns[-1]).count("transcript_search") == 1
    agents.Runner.run_sync(billing, "Hello.")
    assert tool_names(api.turns[-1]) == []


def test_an_agent_that_is_a_tool_stays_out_of_the_session(api, agents, runner):
    helper = agents.Agent("helper").as_tool("ask", "Ask a helper.")
    api.queue(Reply(calls=[Call("ask", {"input": "Count."})]), "Three.", "Done.")
    runner.run_sync(agents.Agent("front", tools=[helper]), "Go.", run_config={"group_id": "chat"})
    assert tool_names(api.turns[1]) == []
    (info,) = Session().sessions()
    assert (info.name, info.entry_count) == ("openai-agents-chat", 3)


def test_a_streamed_run_keeps_the_callers_filter_and_hooks(api, agents, runner):
    heard = []

    class Hooks(agents.RunHooks):
        async def on_tool_start(self, *_):
            heard.append("tool")

        async def on_llm_end(self, *_):
            heard.append("reply")

    def instruct(data):
        return agents.run.ModelInputData(data.model_data.input, "Be brief.")

    async def stream():
        config = agents.RunConfig(call_model_input_filter=instruct)
        result = runner.run_streamed(agents.Agent("front"), "The code is heron.", hooks=Hooks(), run_config=config)
        async for _ in result.stream_events():
            pass

    api.queue(search(query="heron"), "Done.")
    asyncio.run(stream())
    assert heard == ["reply", "tool", "reply"]
    assert api.turns[-1].body["instructions"] == "Be brief."
    assert "The code is heron." in newest(api)


def test_a_history_that_the_server_holds_is_refused(agents, runner):
    with pytest.raises(BadInput, match="previous_response_id"):
        runner.run_sync(agents.Agent("front"), "Go.", previous_response_id="resp_1")
