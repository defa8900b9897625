"""`Pageout`, in an agent loop."""

import asyncio
import json
import re

import pytest
from anthropic.types import Message, Usage
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage

from pageout import BadInput, Pageout, Session
from pageout.wires.usage import input_tokens
from support.histories import assistant, busywork, filler, size, step, user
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


@pytest.fixture
def customers():
    """Another customer's conversation is in the store."""
    ada = Pageout("ada")
    ada.fit([user("My locker code is heron-4471.")])
    ada.call("checkpoint_write", {"completed": ["Noted heron-4471"], "next_action": "Wait."})


REACHES_FOR_ADA = [
    ("transcript_search", {"query": "locker", "scope": "all"}),
    ("transcript_search", {"query": "locker", "scope": "project"}),
    ("transcript_search", {"query": "locker", "session": "ada"}),
    ("transcript_search", {"ref": "po:ada:1"}),
    ("transcript_search", {"ref": "[po:ada:1-2]"}),
    ("checkpoint_read", {"session": "ada"}),
]


@pytest.mark.parametrize(("tool", "arguments"), REACHES_FOR_ADA)
def test_a_model_reads_another_session_only_if_the_caller_allows_it(customers, tool, arguments):
    confined = Pageout("bob").call(tool, arguments)
    assert confined.startswith("Error: ")
    assert "heron" not in confined
    assert "heron" in Pageout("bob", scope="all").call(tool, arguments)


@pytest.mark.parametrize("name", [None, "bob"])
@pytest.mark.parametrize(("tool", "arguments"), [("checkpoint_read", {}), ("transcript_search", {"query": "locker"})])
def test_a_new_conversation_is_told_of_no_other(customers, name, tool, arguments):
    reply = Pageout(name).call(tool, arguments)
    assert "heron" not in reply
    assert not re.search(r"\bada\b", reply)


def test_the_project_scope_stops_at_the_project(customers, tmp_path, monkeypatch):
    assert "heron" in Pageout("bob", scope="project").call("transcript_search", {"ref": "po:ada:1"})
    monkeypatch.chdir(tmp_path)
    elsewhere = Pageout("bob", scope="project")
    assert not any("heron" in elsewhere.call(tool, arguments) for tool, arguments in REACHES_FOR_ADA)
    refusals = {elsewhere.call("transcript_search", {"ref": f"po:{name}:1"}) for name in ("ada", "nobody")}
    assert len(refusals) == 1


def test_a_model_never_writes_to_another_session(customers):
    note = {"completed": ["Planted"], "next_action": "Go.", "session": "ada"}
    assert Pageout("bob", scope="all").call("checkpoint_write", note).startswith("Error: ")
    assert "Planted" not in Session("ada").checkpoint_read()


def test_the_caller_itself_is_not_confined(customers):
    assert "heron" in str(Pageout("bob").session.transcript_search("locker", scope="all"))


def test_the_schemas_offer_no_more_than_the_scope():
    arguments = {name for tool in Pageout().tools() for name in tool["input_schema"]["properties"]}
    assert "query" in arguments
    assert not arguments & {"scope", "session"}
    assert Pageout(scope="project").tools()[-1]["input_schema"]["properties"]["scope"]["enum"] == ["session", "project"]


def test_the_tools_are_defined_for_gemini_and_bedrock():
    pageout = Pageout()
    expected = [(tool["name"], tool["input_schema"]) for tool in pageout.tools()]
    (gemini,) = pageout.tools("gemini")
    assert [(tool["name"], tool["parametersJsonSchema"]) for tool in gemini["functionDeclarations"]] == expected
    bedrock = [tool["toolSpec"] for tool in pageout.tools("bedrock")]
    assert [(tool["name"], tool["inputSchema"]["json"]) for tool in bedrock] == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trigger": 5}, "trigger_tokens"),
        ({"budget_tokens": "many"}, "budget_tokens"),
        ({"trigger_tokens": 1_000, "budget_tokens": 2_000}, "below budget_tokens"),
        ({"trigger_share": 0.5}, "needs window_tokens"),
        ({"window_tokens": 9_000, "trigger_share": 80}, "trigger_share"),
        ({"window_tokens": 9_000, "trigger_share": 0.5, "trigger_tokens": 4_000}, "not both"),
        ({"window_tokens": 9_000, "trigger_tokens": 10_000}, "above window_tokens"),
        ({"window_tokens": 9_000, "budget_tokens": 10_000}, "above window_tokens"),
        ({"scope": "everyone"}, "scope must be"),
        ({"on_compact": "print"}, "on_compact"),
        ({"on_compact": asyncio.sleep}, "not an async one"),
    ],
)
def test_a_wrong_option_is_refused_at_construction(options, cause):
    with pytest.raises(BadInput, match=cause):
        Pageout(**options)


def test_the_trigger_can_be_a_share_of_the_window_and_each_compaction_is_announced(history):
    window, announced = 2 * size(history), []
    assert Pageout(window_tokens=window, on_compact=announced.append).fit(history) == history
    assert announced == []
    fitted = Pageout(window_tokens=window, trigger_share=0.4, on_compact=announced.append).fit(history)
    assert size(fitted) <= 0.2 * window
    assert [compaction.messages for compaction in announced] == [fitted]


def provider_counts(pageout, factor, unseen, report):
    """The size of each request of a loop, by a provider whose count is not Pageout's."""
    messages, usage, counts = [user("Go.")], None, []
    for n in range(40):
        messages = pageout.fit(messages, usage=usage)
        counts.append(round(size(messages) * factor) + unseen)
        usage = report(counts[-1])
        messages = [*messages, *step("Bash", {"command": f"show {n}"}, filler(f"step{n}x", 40))]
    return counts


@pytest.mark.parametrize(("factor", "unseen"), [(1.35, 0), (0.8, 0), (1.3, 4_000)])
def test_with_usage_the_trigger_is_in_the_models_own_tokens(factor, unseen):
    blind = provider_counts(Pageout(trigger_tokens=10_000), factor, unseen, lambda count: None)
    told = provider_counts(Pageout(trigger_tokens=10_000), factor, unseen, lambda count: count)
    assert not 9_000 < max(blind) < 10_200
    assert 9_000 < max(told) < 10_200


@pytest.mark.parametrize(
    "usage",
    [
        Usage(input_tokens=3, cache_read_input_tokens=900, cache_creation_input_tokens=97, output_tokens=50),
        Usage(input_tokens=1_000, output_tokens=50),
        CompletionUsage(prompt_tokens=1_000, completion_tokens=50, total_tokens=1_050),
        {"prompt_tokens": 1_000, "cache_read_input_tokens": 900},
        {"input_tokens": 1_000, "input_tokens_details": {"cached_tokens": 900}},
        {"promptTokenCount": 1_000, "cachedContentTokenCount": 900},
        {"inputTokens": 3, "cacheReadInputTokens": 900, "cacheWriteInputTokens": 97},
    ],
)
def test_cached_tokens_count_once_in_each_providers_usage(usage):
    assert input_tokens(usage) == 1_000


def test_usage_that_is_not_one_is_refused(history):
    with pytest.raises(BadInput, match="usage must be"):
        Pageout().fit(history, usage={"output_tokens": 5})


@pytest.mark.parametrize("options", [{"budget_tokens": 6_000}, {"mode": "prune", "keep_steps": 3}])
def test_a_retry_with_the_usage_from_before_a_compaction_does_not_compact_again(history, options):
    pageout = Pageout(trigger_tokens=7_000, **options)
    messages = pageout.fit(history, usage=size(history))
    assert pageout.last.status == "compacted"
    pageout.fit(messages, usage=size(history))
    assert "below the trigger" in pageout.last.line


def test_unnamed_conversations_that_open_with_the_same_example_stay_apart():
    example = [user("An example."), *step("Bash", {"command": "ls"}, "README.md"), assistant("One file.")]
    Pageout().fit([*example, user("My locker code is heron.")])
    second = Pageout()
    second.fit([*example, user("Hello.")])
    assert "heron" not in "".join(second.call("transcript_search", {"ref": f"po:{n}"}) for n in range(1, 7))
