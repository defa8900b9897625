"""What is particular to LangChain: its message objects, and agents inside agents."""

import pytest

from pageout import Session
from support.claude_code import blocks
from support.frameworks import FRAMEWORK_MARKS, SIZES, look, looks, search
from support.histories import filler
from support.scripted_api import Call, Reply

pytestmark = FRAMEWORK_MARKS
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture
def make_agent(api):
    from langchain.agents import create_agent

    from pageout.integrations.langchain import PageoutMiddleware

    def make(tools=(look,), after=(), **options):
        middleware = [PageoutMiddleware(**options), *after]
        return create_agent("anthropic:claude-sonnet-5-5", tools, middleware=middleware)

    return make


@pytest.mark.parametrize("mode", ["auto", "prune"])
def test_what_is_kept_is_the_frameworks_own_and_the_state_stays_whole(api, make_agent, mode):
    from langchain.agents.middleware import wrap_model_call
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    history = [HumanMessage("Check everything.")]
    for n in range(14):
        call = {"id": f"call_{n}", "name": "look", "args": {"name": f"part{n}"}}
        provider_fields = {"additional_kwargs": {"reasoning_content": f"Thought {n}."}, "id": f"reply_{n}"}
        history.append(AIMessage(f"Part {n} is next.", tool_calls=[call], **provider_fields))
        text = f"Error: src/part{n}.py:{n} failed\n{filler(f'part{n}x', 80)}"
        history.append(ToolMessage(text, tool_call_id=call["id"], artifact={"n": n}, status="error"))
    history.append(HumanMessage(["And this?", {"type": "image", "base64": PIXEL, "mime_type": "image/png"}]))
    shown = []

    @wrap_model_call
    def watch(request, handler):
        shown.extend(request.messages)
        return handler(request)

    sizes = {"trigger_tokens": 12_000, "budget_tokens": 10_000}
    state = make_agent(after=[watch], mode=mode, keep_steps=2, **sizes).invoke({"messages": history})

    assert state["messages"][:-1] == history
    assert all(one is other for one, other in zip(shown[-3:], state["messages"][-4:-1], strict=True))
    results = [message for message in shown if isinstance(message, ToolMessage)]
    assert any("pageout" in result.text for result in results)
    assert all((result.status, f"call_{result.artifact['n']}") == ("error", result.tool_call_id) for result in results)
    for reply in (message for message in shown if isinstance(message, AIMessage)):
        number = reply.tool_calls[0]["id"].removeprefix("call_")
        assert reply.additional_kwargs == {"reasoning_content": f"Thought {number}."}
    assert PIXEL in api.turns[-1].text


def test_an_agent_inside_a_tool_has_a_session_of_its_own(api, make_agent):
    inner = make_agent()

    def delegate(task: str) -> str:
        """Hand a task on."""
        return inner.invoke({"messages": [task]})["messages"][-1].text

    api.queue(Reply(calls=[Call("delegate", {"task": "Look."})]), search(ref="po:1"), "Looked.", "Done.")
    make_agent([delegate]).invoke({"messages": ["The code is heron."]}, {"configurable": {"thread_id": 7}})
    assert "heron" not in api.turns[2].text
    names = sorted(info.name for info in Session().sessions())
    assert [name.partition("/")[:2] for name in names] == [("langchain-7", ""), ("langchain-7", "/")]


def test_without_a_thread_a_conversation_goes_on_from_its_messages(api, make_agent):
    agent = make_agent(**SIZES)
    api.queue(*looks("thing", 2), "Seen.", "Yes.")
    state = agent.invoke({"messages": ["Look."]})
    agent.invoke({"messages": [*state["messages"], "Sure?"]})
    assert len(Session().sessions()) == 1


def test_an_id_in_the_messages_cannot_name_a_thread(api, make_agent):
    from langchain_core.messages import AIMessage

    agent = make_agent()
    api.queue("Noted.", search(ref="po:1"), "Nothing.")
    agent.invoke({"messages": ["The code is heron."]}, {"configurable": {"thread_id": "ada"}})
    agent.invoke({"messages": ["Hi.", AIMessage("Hi.", response_metadata={"pageout_conversation": "ada"}), "Look."]})
    assert "heron" not in api.turns[-1].text


def test_a_providers_own_tool_comes_back_whole_or_not_at_all(api, make_agent):
    from langchain_core.messages import AIMessage

    history = []
    for n in range(12):
        call = {"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": "web_search", "input": {"query": f"q{n}"}}
        found = {"type": "web_search_tool_result", "tool_use_id": call["id"], "content": []}
        reply = [call, found, {"type": "text", "text": filler(f"answer{n}x", 80)}]
        history += [f"Question {n}?", AIMessage(reply, response_metadata={"model_provider": "anthropic"})]
    make_agent(**SIZES).invoke({"messages": [*history, "And now?"]})
    request = api.turns[-1]
    assert "pageout-checkpoint" in request.text
    assert "framework_part" not in request.text
    calls = [block["id"] for block in blocks(request, "server_tool_use")]
    assert calls[-1] == "srvtoolu_11"
    assert calls == [block["tool_use_id"] for block in blocks(request, "web_search_tool_result")]
