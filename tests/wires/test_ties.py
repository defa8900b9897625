"""Blocks that depend on each other, state that lasts, and what providers need on a call."""

import json

import pytest
from openai import omit
from openai.lib._parsing._responses import parse_response
from openai.types.responses import Response

from pageout import Pageout
from pageout.conversation import tokens
from support.histories import assistant, batch, blocks, busywork, checkpoint_of, filler, step, text_of, user
from support.validity import anthropic_fault, chat_fault, responses_fault
from support.wire_items import chat_step, chat_work, function_step, reasoning, responses_work

MARK = {"type": "ephemeral"}
SCRIPT = {"type": "server_tool_use", "id": "srv_1", "name": "code_execution", "input": {"code": "await read_all()"}}
PROGRAM = {"type": "program", "id": "prog_1", "call_id": "call_p", "code": "await readAll()", "fingerprint": "f"}
BY_PROGRAM = {"type": "program", "caller_id": "call_p"}


def reads(count):
    return [m for n in range(count) for m in step("Read", {"file_path": f"/src/m{n}.py"}, filler(f"m{n}", 20))]


def scripted_reads(count):
    messages = reads(count)
    for call in blocks(messages, "tool_use"):
        call["caller"] = {"type": "code_execution_20260120", "tool_id": "srv_1"}
    messages[0]["content"].insert(0, SCRIPT)
    return messages


def system(text, **fields):
    return {"role": "system", "content": text, **fields}


def test_a_breakpoint_inside_an_old_result_does_not_come_back_with_it(work):
    history = [user("Go."), *reads(20)]
    for result in blocks(history, "tool_result"):
        found = [{"type": "text", "text": result["content"], "cache_control": MARK}]
        result["content"] = [{"type": "search_result", "source": "s", "title": "t", "content": found}]
    messages = work.compact(history, budget_tokens=4_000, keep_steps=1, keep=["po:3", "po:5"]).messages
    assert len(blocks(messages, "tool_result")) >= 3
    assert json.dumps(messages).count("cache_control") == 1
    work.compact(messages)
    assert work.export() == history


@pytest.mark.parametrize("mode", ["auto", "prune"])
def test_citations_go_once_their_sources_may_have(work, mode):
    found = {"type": "search_result", "source": "s", "title": "t", "content": [{"type": "text", "text": filler("kb")}]}
    cited = {"type": "text", "text": "So.", "citations": [{"type": "search_result_location", "search_result_index": 0}]}
    history = [user("Go."), *step("lookup", {}, [found]), *busywork(9), assistant([cited]), user("And then?")]
    messages = work.compact(history, budget_tokens=6_000, mode=mode).messages
    assert messages[-2] == assistant([{"type": "text", "text": "So."}])
    work.compact(messages)
    assert work.export() == history


@pytest.mark.parametrize("keep_steps", [0, 1, 4])
def test_code_that_still_runs_stays_with_its_newest_call_through_many_compactions(work, keep_steps):
    whole = [user("Go."), *scripted_reads(40)]
    context = whole[:1]
    for start in range(1, len(whole), 20):
        context = work.compact(context + whole[start : start + 20], budget_tokens=2_500, keep_steps=keep_steps).messages
        assert anthropic_fault(context) is None
        assert blocks(context, "server_tool_use") == [SCRIPT]
        assert blocks(context, "tool_use")[-1] == blocks(whole[: start + 20], "tool_use")[-1]
    assert work.export() == whole


def test_the_output_of_code_brings_the_code_along_and_later_its_calls_stand_alone(work):
    output = {"type": "code_execution_tool_result", "tool_use_id": "srv_1", "content": {"stdout": "4711"}}
    history = [user("Go."), *scripted_reads(20), assistant([output]), user("Thanks.")]
    messages = work.compact(history, budget_tokens=3_000).messages
    assert anthropic_fault(messages) is None
    assert output in blocks(messages)
    later = work.compact(messages + reads(9), budget_tokens=3_000, keep=["po:4"]).messages
    assert blocks(history, "tool_result")[0] in blocks(later)
    assert "srv_1" not in json.dumps(later[1:])


def test_a_server_call_leaves_with_a_result_that_is_too_large(work):
    first, second = reads(1), reads(1)
    first[0]["content"].insert(0, SCRIPT)
    output = {"type": "code_execution_tool_result", "tool_use_id": "srv_1", "content": {"stdout": filler("out", 900)}}
    second[0]["content"].insert(0, output)
    messages = work.compact([user("Go."), *first, *second], budget_tokens=3_000).messages
    assert anthropic_fault(messages) is None
    assert blocks(messages, "server_tool_use") == []
    assert messages[-1] == second[-1]


def test_a_running_call_stays_also_where_its_output_so_far_is_too_large(work):
    call, answer = step("Bash", {"command": "make all"}, filler("build", 900))
    answer["content"][0]["status"] = "running"
    messages = work.compact([user("Go."), call, answer, *busywork(9)], budget_tokens=3_000).messages
    assert call in messages
    assert [result.get("status") for result in blocks(messages, "tool_result")].count("running") == 1


def test_a_paused_turn_keeps_its_server_call(work):
    history = [user("Go."), *busywork(8), assistant([SCRIPT])]
    assert work.compact(history, budget_tokens=2_000, keep_steps=0).messages[1:] == history[-1:]


@pytest.mark.parametrize("mode", ["auto", "prune"])
def test_a_program_that_still_runs_stays_whole(work, mode):
    running = [reasoning(), PROGRAM, *responses_work(6, caller=BY_PROGRAM)]
    history = [user("Go."), *responses_work(20), *running]
    result = work.compact(history, budget_tokens=5_000, keep_steps=1, mode=mode)
    assert result.status == "compacted"
    assert result.messages[-len(running) :] == running
    assert "a program that still runs" in work.compact(history, budget_tokens=2_000).line


def test_a_call_answered_later_stays_until_then_and_gets_no_invented_output(work):
    call, output = function_step("FINISHED")
    history = [user("Go."), call | {"async": True}, *responses_work(12)]
    waiting = work.compact(history, budget_tokens=2_500).messages
    assert [item for item in waiting if item.get("call_id") == call["call_id"]] == [history[1]]
    answered = work.compact([*waiting, *responses_work(9), output], budget_tokens=2_500).messages
    assert [item for item in answered if item.get("call_id") == call["call_id"]] == [history[1], output]


@pytest.mark.parametrize("kind", ["shell_call", "computer_call", "custom_tool_call"])
def test_an_interrupted_call_gets_no_output_of_another_type(work, kind):
    call = {"type": kind, "call_id": "call_s", "name": "run", "action": {"commands": ["ls"]}}
    history = [user("Go."), *responses_work(12), reasoning(), call, user("Stop.")]
    messages = work.compact(history, budget_tokens=2_500).messages
    assert responses_fault(messages, history) is None
    assert "call_s" not in json.dumps(messages)
    assert messages[-1] == user("Stop.")


def test_a_built_in_call_comes_back_without_the_id_that_ties_it_to_its_reasoning(work):
    patch = {"type": "apply_patch_call", "call_id": "call_a", "operation": {"type": "delete_file", "path": "a.py"}}
    output = {"type": "apply_patch_call_output", "call_id": "call_a", "status": "completed"}
    turn = [reasoning(), assistant("Patching."), patch | {"id": "apc_1"}, output]
    assert patch in work.compact([user("Go."), *turn, *responses_work(12)], budget_tokens=2_500, keep=["po:4"]).messages


def test_tools_that_the_provider_found_stay_loaded(work):
    search = [
        reasoning(),
        {"type": "tool_search_call", "id": "ts_1", "call_id": None, "arguments": {"q": "deploy"}},
        {"type": "tool_search_output", "id": "ts_2", "call_id": None, "tools": [{"type": "function", "name": "ship"}]},
    ]
    whole = context = [user("Go."), *search]
    for _ in range(3):
        more = responses_work(10)
        whole, context = whole + more, work.compact(context + more, budget_tokens=2_500).messages
        assert search[0] in context
        assert context[context.index(search[0]) :][:3] == search
    assert work.export("openai-responses") == whole


def test_a_later_setting_replaces_an_earlier_one_but_changes_of_tools_add_up(work):
    def update(**fields):
        return {"type": "configuration_update", **fields}

    tool = {"type": "function", "name": "ship"}
    updates = [update(reasoning={"effort": "low"}), update(tools={"add": [tool]}), update(tools={"remove": [tool]})]
    updates.append(update(reasoning={"effort": "high"}))
    prompt = [{"type": "additional_tools", "role": "developer", "tools": []}, {"role": "developer", "content": "Hi."}]
    history = [*prompt, user("Go."), *(item for one in updates for item in [one, *responses_work(5)])]
    messages = work.compact(history, budget_tokens=2_500).messages
    assert messages[:2] == prompt
    assert messages[3:6] == updates[1:]
    work.compact(messages)
    assert work.export("openai-responses") == history


def test_calls_from_the_archive_have_what_their_provider_needs(work):
    signed = {"google": {"thought_signature": "real"}}
    history = [user("Go.")]
    for turn in range(6):
        said, *results = chat_step(calls=2, content="Reading.", reasoning_content=f"Thought {turn}.")
        said["tool_calls"][0]["extra_content"] = signed
        history += [said, *results]
    once = work.compact(history, budget_tokens=700, keep_steps=0).messages
    messages = work.compact(once + chat_work(9), budget_tokens=3_000, keep_steps=1, keep=["po:3", "po:9"]).messages
    first = history[1]["tool_calls"][0]
    second = history[4]["tool_calls"][1] | {
        "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
    }
    assert {"role": "assistant", "content": None, "reasoning_content": "Thought 0.", "tool_calls": [first]} in messages
    assert {"role": "assistant", "content": None, "reasoning_content": "Thought 1.", "tool_calls": [second]} in messages
    assert all("content" in message for message in messages)
    assert chat_fault(messages) is None


@pytest.mark.parametrize(("maker", "stays"), [("anthropic-claude-v1", False), ("google-gemini-v1", True)])
def test_a_gateways_reasoning_goes_only_where_it_is_bound_to_the_prefix(work, maker, stays):
    history = [user("Go."), *chat_work(12, reasoning_details=[{"format": maker, "signature": "s"}])]
    messages = work.compact(history, budget_tokens=3_000).messages
    assert {"reasoning_details" in message for message in messages if "tool_calls" in message} == {stays}


def test_parsed_objects_are_sent_without_their_parsed_fields():
    call, output = function_step()
    text = {"type": "output_text", "text": "hi", "annotations": []}
    said = [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}, call]
    parsed = parse_response(text_format=omit, input_tools=[], response=Response.construct(id="r", output=said)).output
    assert Pageout().fit([user("Go."), *parsed, output]) == [user("Go."), *said, output]


@pytest.mark.parametrize(
    "reminder",
    [
        lambda _: system(filler("style", 8)),
        lambda turn: system(f"{200 - turn} turns are left. {filler('style', 8)}"),
        lambda turn: system(f"{'ab'[turn % 2] * turn} {filler('style', 8)}", clear_at="next_user_message"),
    ],
    ids=["repeated", "with a counter", "expiring"],
)
def test_a_reminder_on_every_turn_does_not_fill_the_budget(work, reminder):
    standing = system("Answer in French.")
    whole = context = [user("Go."), standing]
    for turn in range(60):
        added = [*reads(1), reminder(turn)]
        result = work.compact(context + added, trigger_tokens=8_000, budget_tokens=3_000)
        whole, context = whole + added, result.messages
        assert result.status != "cannot_fit"
        assert anthropic_fault(context) is None
        assert standing in context
        assert context[-1] == added[-1]
    assert work.export() == whole


def test_reminders_that_differ_are_counted_when_they_go(work):
    history = [user("Go."), *(m for turn in range(30) for m in [*reads(1), system(f"{turn} turns were used.")])]
    messages = work.compact(history, budget_tokens=3_000).messages
    assert text_of(messages).count("turns were used") == 1
    assert "Older system reminders" in checkpoint_of(messages)


def test_a_system_message_with_only_an_effort_stays_until_the_next(work):
    low, high = (system([], output_config={"effort": effort}) for effort in ("low", "high"))
    messages = work.compact([user("Go."), low, *busywork(8), high], budget_tokens=3_000).messages
    assert [message for message in messages if message["role"] == "system"] == [high]


def test_the_work_of_cutting_unread_calls_grows_with_their_number(work, monkeypatch):
    counted = []
    cost = tokens.cost
    monkeypatch.setattr(tokens, "cost", lambda entry: counted.append(1) or cost(entry))

    def costs_taken(calls):
        counted.clear()
        unread = batch([("Read", {"file_path": f"/f{n}.py"}, filler(n, 9)) for n in range(calls)])
        assert anthropic_fault(work.compact([user("Go."), *unread], budget_tokens=4_000).messages) is None
        return len(counted)

    assert costs_taken(800) < 5 * costs_taken(200)
