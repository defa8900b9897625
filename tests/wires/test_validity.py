"""Any valid history, compacted at any point with any budget, stays valid in its own format."""

import itertools
import json
import uuid
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageout import Session
from support.histories import filler, size, strings
from support.validity import anthropic_fault, chat_fault, responses_fault

calls = st.fixed_dictionaries(
    {
        "tool": st.sampled_from(["Read", "Edit", "Bash", "frobnicate"]),
        "lines": st.sampled_from([0, 1, 8, 40, 300]),
        "form": st.sampled_from(["string", "list", "null"]),
        "argument_lines": st.sampled_from([1, 1, 1, 20, 200]),
    }
)
turns = st.fixed_dictionaries(
    {
        "thinks": st.booleans(),
        "says": st.sampled_from([0, 1, 1, 50]),
        "calls": st.one_of(st.lists(calls, max_size=2), st.lists(calls, max_size=12)),
        "then": st.sampled_from(["", "", "", "user", "long user", "system"]),
        "odd": st.sampled_from(["", "", "", "invented", "server tool"]),
    }
)
options = st.fixed_dictionaries(
    {
        "budget_tokens": st.sampled_from([300, 900, 2_500, 6_000]),
        "keep_steps": st.sampled_from([0, 1, 4, 4]),
        "mode": st.sampled_from(["auto", "auto", "auto", "prune"]),
    }
)


def _calls(turn, n):
    for k, call in enumerate(turn["calls"]):
        text = filler(f"argument{n}x{k}", call["argument_lines"])
        arguments = {
            "Read": {"file_path": f"/src/file{k}.py"},
            "Edit": {"file_path": f"/src/file{k}.py", "old_string": "a", "new_string": text},
        }.get(call["tool"], {"command": text})
        yield f"call_{n}_{k}", call, arguments, filler(f"output{n}x{k}", call["lines"])


def _next_words(turn, n):
    if turn["then"] == "long user":
        return filler(f"paste{n}", 200)
    return f"Request number {n}." if turn["then"] == "user" or not turn["calls"] else ""


def as_anthropic(turn, n):
    said = [{"type": "thinking", "thinking": f"hmm {n}", "signature": "s"}] * turn["thinks"]
    said += [{"type": "invented", "payload": {"n": n}}] * (turn["odd"] == "invented")
    if turn["odd"] == "server tool":
        said.append({"type": "server_tool_use", "id": f"srv_{n}", "name": "web_search", "input": {"query": "q"}})
        found = [{"type": "web_search_result", "title": filler(f"web{n}", 30), "encrypted_content": "abcd" * 200}]
        said.append({"type": "web_search_tool_result", "tool_use_id": f"srv_{n}", "content": found})
    said += [{"type": "text", "text": filler(f"said{n}", turn["says"])}] * bool(turn["says"])
    answers = []
    for call_id, call, arguments, output in _calls(turn, n):
        said.append({"type": "tool_use", "id": call_id, "name": call["tool"], "input": arguments})
        content = {"string": output, "list": [{"type": "text", "text": output or "none"}], "null": None}[call["form"]]
        answers.append({"type": "tool_result", "tool_use_id": call_id, "content": content})
    answers += [{"type": "text", "text": words}] if (words := _next_words(turn, n)) else []
    yield {"role": "assistant", "content": said or "Fine."}
    yield {"role": "user", "content": answers}
    yield from [{"role": "system", "content": f"System note {n}."}] * (turn["then"] == "system")


def as_chat(turn, n):
    made = list(_calls(turn, n))
    message = {"role": "assistant", "content": filler(f"said{n}", turn["says"]) or (None if made else "Fine.")}
    if made:
        functions = ({"name": call["tool"], "arguments": json.dumps(arguments)} for _, call, arguments, _ in made)
        message["tool_calls"] = [
            {"id": m[0], "type": "function", "function": f} for m, f in zip(made, functions, strict=True)
        ]
    yield message | ({"invented": {"n": n}} if turn["odd"] else {})
    for call_id, call, _, output in made:
        yield {
            "role": "tool",
            "tool_call_id": call_id,
            "content": [{"type": "text", "text": output}] if call["form"] == "list" else output,
        }
    yield from [{"role": "user", "content": words}] if (words := _next_words(turn, n)) else []
    yield from [{"role": "system", "content": f"System note {n}."}] * (turn["then"] == "system")


def as_responses(turn, n):
    made = list(_calls(turn, n))
    yield from [{"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": "abcd" * 99}] * turn[
        "thinks"
    ]
    yield from [{"type": "web_search_call", "id": f"ws_{n}", "status": "completed"}] * bool(turn["odd"])
    if turn["says"] or not made:
        content = [{"type": "output_text", "text": filler(f"said{n}", turn["says"] or 1), "annotations": []}]
        yield {"type": "message", "id": f"msg_{n}", "role": "assistant", "phase": "commentary", "content": content}
    for call_id, call, arguments, _ in made:
        yield {
            "type": "function_call",
            "id": f"fc_{call_id}",
            "call_id": call_id,
            "name": call["tool"],
            "arguments": json.dumps(arguments),
        }
    for call_id, call, _, output in made:
        content = [{"type": "input_text", "text": output}] if call["form"] == "list" else output
        yield {"type": "function_call_output", "call_id": call_id, "output": content}
    yield from (
        [{"role": "user", "content": [{"type": "input_text", "text": words}]}]
        if (words := _next_words(turn, n))
        else []
    )
    yield from [{"role": "developer", "content": f"System note {n}."}] * (turn["then"] == "system")


FORMATS = {
    "anthropic": (as_anthropic, lambda messages, _: anthropic_fault(messages)),
    "openai-chat": (as_chat, lambda messages, _: chat_fault(messages)),
    "openai-responses": (as_responses, responses_fault),
}


def calls_in(value):
    """Each call's name and arguments, by id."""
    if isinstance(value, list):
        return {key: call for item in value for key, call in calls_in(item).items()}
    if not isinstance(value, dict):
        return {}
    if value.get("type") in ("tool_use", "function", "function_call"):
        return {
            value.get("call_id", value.get("id")): [
                value.get(key) for key in ("name", "input", "function", "arguments")
            ]
        }
    return calls_in(list(value.values()))


def is_models(message):
    return message.get("role") == "assistant" or message.get("type") in (
        "function_call",
        "reasoning",
        "web_search_call",
    )


@pytest.mark.parametrize("wire", FORMATS)
@settings(max_examples=60)
@given(
    rounds=st.lists(st.tuples(st.lists(turns, min_size=1, max_size=5), options), min_size=1, max_size=3),
    cut=st.integers(0, 2),
)
def test_compacted_histories_are_valid_within_budget_and_exported_whole(wire, rounds, cut):
    write, fault = FORMATS[wire]
    session = Session(uuid.uuid4().hex)
    whole = [{"role": "system", "content": "Be brief."}] * (wire != "anthropic") + [
        {"role": "user", "content": "Start."}
    ]
    context, numbers = list(whole), itertools.count(1)
    for number, (new_turns, asked) in enumerate(rounds, 1):
        added = [message for turn in new_turns for message in write(turn, next(numbers))]
        # The last round may stop after the model's turn, with its calls still in flight.
        while number == len(rounds) and cut == 0 and not is_models(added[-1]):
            added.pop()
        whole, context = whole + added, context + added
        given_copy = deepcopy(context)
        result = session.compact(context, **asked)

        assert context == given_copy
        assert fault(result.messages, whole) is None
        assert result.tokens_after <= result.tokens_before
        assert calls_in(result.messages).items() <= calls_in(whole).items()
        assert is_models(context[-1]) or not is_models(result.messages[-1])
        assert {s for s in strings(context) if s.startswith(("System note", "Be brief"))} <= set(
            strings(result.messages)
        )
        if is_models(context[-1]):
            assert calls_in(context[-1]).keys() <= calls_in(result.messages).keys()
        if result.status == "compacted":
            assert result.tokens_after <= asked["budget_tokens"]
            assert wire != "anthropic" or size(result.messages) <= asked["budget_tokens"]
        else:
            assert result.messages == context
        assert session.compact(result.messages, **asked).messages == result.messages
        context = result.messages
    assert session.export(wire) == whole
