"""`Pageout`, in an agent loop."""

import json

import pytest
from anthropic.types import Message
from openai.types.chat import ChatCompletionMessage

from pageout import Pageout, Session
from support.histories import busywork, filler, size, user
from support.validity import chat_fault


def test_the_sdks_own_message_objects_are_accepted():
    reply = Message.construct(
        id="m", role="assistant", stop_reason="end_turn", content=[{"type": "text", "text": "Hi."}]
    )
    assert Pageout().fit([user("Hello."), reply])[1] == {
        "role": "assistant",
        "content": [{"type": "text", "text": "Hi."}],
    }

    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    turn = ChatCompletionMessage.model_validate({"role": "assistant", "content": None, "tool_calls": [call]})
    messages = Pageout("chat").fit([user("Hello."), turn, {"role": "tool", "tool_call_id": "c", "content": "ok"}])
    assert chat_fault(json.loads(json.dumps(messages))) is None
    assert Session("chat").export("openai-chat") == messages


def test_a_models_mistake_comes_back_as_text_and_a_history_that_cannot_fit_warns():
    memory = Pageout(budget_tokens=2_000)
    assert memory.call("transcript_search", "{not json").startswith("Error: ")
    assert "next_action" in memory.call("checkpoint_write", {"completed": []})
    assert [tool["function"]["name"] for tool in memory.tools("openai-chat")] == [
        tool["name"] for tool in memory.tools()
    ]
    with pytest.warns(RuntimeWarning, match="Cannot fit"):
        memory.fit([user("Go."), *busywork(3)], system=filler("system", 300))


@pytest.mark.parametrize(
    "beside",
    [{"system": filler("system", 200)}, {"tools": [{"name": "look", "description": filler("tool", 200)}]}],
    ids=["system", "tools"],
)
def test_what_is_sent_beside_the_messages_counts_against_the_budget(beside):
    history = [user("Go."), *busywork(5)]
    assert Pageout(budget_tokens=6_000).fit(history) == history
    assert size(Pageout(budget_tokens=6_000).fit(history, **beside)) < 4_000


def test_the_model_is_not_offered_the_loops_own_arguments():
    for tool in Pageout().tools():
        offered = set(tool["input_schema"]["properties"])
        assert not offered & {"messages", "session", "trigger_tokens", "reserve_tokens"}
