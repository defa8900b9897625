"""Gemini, Bedrock and Vercel histories come back as they came, and as their providers take them."""

import base64
import json
import random
import subprocess
import sys
import uuid
from copy import deepcopy
from functools import partial

import pytest
from google.genai import types
from hypothesis import given, settings
from hypothesis import strategies as st

from pageout import BadInput, Session
from support import more_formats as formats
from support.histories import assistant, batch, busywork, filler, step, text_of, user

PICTURE = base64.b64encode(random.Random(0).randbytes(6_000)).decode()
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PICTURE}}
FORMATS = {
    "gemini": (formats.as_gemini, formats.check_gemini),
    "gemini with ids": (partial(formats.as_gemini, ids=True), formats.check_gemini),
    "gemini in Python": (partial(formats.as_gemini, snake=True), formats.check_gemini),
    "bedrock": (formats.as_bedrock, formats.check_bedrock),
    "vercel": (formats.as_vercel, formats.check_vercel),
}
calls = st.tuples(st.sampled_from(["Read", "Bash"]), st.integers(0, 3), st.sampled_from([0, 1, 40, 300, "image"]))
turns = st.tuples(st.lists(calls, max_size=5), st.booleans(), st.booleans())
options = st.fixed_dictionaries(
    {
        "budget_tokens": st.sampled_from([400, 1_500, 6_000]),
        "keep_steps": st.sampled_from([0, 1, 4]),
        "mode": st.sampled_from(["auto", "auto", "prune"]),
    }
)


def written(turn):
    made, thinks, user_speaks = turn
    if not made:
        return [assistant("Done."), user(f"Next, {len(made)} {thinks}.")]
    outputs = [[IMAGE] if lines == "image" else filler(f"{tool}{file}", lines) for tool, file, lines in made]
    pairs = [(tool, {"file_path": f"/src/{file}.py"}, out) for (tool, file, _), out in zip(made, outputs, strict=True)]
    messages = batch(pairs, say="Looking.", thinking="hmm" * thinks)
    messages[-1]["content"] += [{"type": "text", "text": "Mind the tests."}] * user_speaks
    return messages


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=25)
@given(rounds=st.lists(st.tuples(st.lists(turns, min_size=1, max_size=4), options), min_size=2, max_size=3))
def test_compacted_histories_are_valid_recognised_and_exported_whole(name, rounds):
    convert, check = FORMATS[name]
    wire = name.split()[0]
    session = Session(uuid.uuid4().hex)
    whole = context = convert([user("Start.")])
    for new_turns, asked in rounds:
        added = convert([message for turn in new_turns for message in written(turn)])
        whole, context = whole + added, context + added
        given_copy = deepcopy(context)
        result = session.compact(context, **asked)

        assert context == given_copy
        check(result.messages)
        assert "$pageout" not in repr(result.messages)
        assert result.status != "compacted" or result.tokens_after <= asked["budget_tokens"]
        assert session.compact(result.messages, **asked).messages == result.messages
        context = result.messages
    assert session.export(wire) == whole


@pytest.mark.parametrize("name", FORMATS)
def test_a_loop_that_resends_its_full_history_gets_requests_that_extend_each_other(name):
    convert, check = FORMATS[name]
    session, full, sent, compactions = Session("full"), convert([user("Never touch the 2019 ledger.")]), [], 0
    for number in range(14):
        same_twice = [("Read", {"file_path": f"/{number}.py"}, filler(f"f{number}x{copy}", 30)) for copy in (1, 2)]
        full += convert(batch(same_twice))
        result = session.compact(full, trigger_tokens=6_000, budget_tokens=3_500)
        check(result.messages)
        compactions += result.status == "compacted"
        assert result.status == "compacted" or result.messages[: len(sent)] == sent
        sent = result.messages
    assert 2 <= compactions <= 5 and "Never touch the 2019 ledger." in text_of(sent)
    assert session.export(name.split()[0]) == full


def test_the_second_of_two_equal_gemini_calls_comes_back_alone_signed_and_is_recognised():
    twins = batch([("poll", {}, "first answer"), ("poll", {}, "second answer")])
    history = formats.as_gemini([user("Go."), *twins, *busywork(8)])
    session = Session("s")
    compacted = session.compact(history, budget_tokens=2_500, keep=["po:5"], keep_steps=1).messages
    formats.check_gemini(compacted)
    assert "second answer" in text_of(compacted[1:]) and "skip_thought_signature_validator" in text_of(compacted)
    more = formats.as_gemini(busywork(1))
    session.compact(compacted + more)
    assert session.export("gemini") == history + more


def test_geminis_own_objects_are_taken():
    contents = list(map(types.Content.model_validate, formats.as_gemini([user([IMAGE]), user("Go."), *busywork(8)])))
    compacted = Session("s").compact(contents, budget_tokens=5_000)
    assert compacted.status == "compacted"
    assert types.Content.model_validate(compacted.messages[-2]) == contents[-2]
    assert Session("s").read("po:1").images == [("image/png", PICTURE)]


def test_a_bedrock_cache_point_may_move_and_is_never_multiplied():
    point = {"cachePoint": {"type": "default"}}
    session, context, whole = Session("s"), formats.as_bedrock([user("Go.")]), formats.as_bedrock([user("Go.")])
    for _ in range(12):
        added = formats.as_bedrock(busywork(1))
        whole += deepcopy(added)
        context = [{**one, "content": [block for block in one["content"] if block != point]} for one in context]
        added[-1]["content"].append(point)
        context = session.compact(context + added, trigger_tokens=5_000, budget_tokens=3_000, keep=["po:3"]).messages
        formats.check_bedrock(context)
        assert repr(context).count("cachePoint") == 1 and context[-1]["content"][-1] == point
    assert len(session.export("bedrock")) == len(whole)


def test_a_bedrock_citation_becomes_text_once_its_document_has_gone():
    document = {"document": {"name": "terms", "format": "txt", "source": {"text": filler("terms", 400)}}}
    cited = {"citationsContent": {"content": [{"text": "Thirty days."}], "citations": [{"title": "terms"}]}}
    question = {"role": "user", "content": [{"guardContent": {"text": {"text": "What is the notice?"}}}, document]}
    history = [question, {"role": "assistant", "content": [cited]}, *formats.as_bedrock([user("Thanks.")])]
    compacted = Session("s").compact(history, budget_tokens=1_500).messages
    formats.check_bedrock(compacted)
    assert compacted[1]["content"] == [{"text": "Thirty days."}] and "What is the notice?" in text_of(compacted)
    assert Session("s").export("bedrock") == history


def waiting_for_approval():
    call = {"type": "tool-call", "toolCallId": "c", "toolName": "deploy", "input": {}}
    call["providerOptions"] = {"openai": {"itemId": "fc_1"}}
    request = {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "c"}
    return [
        {"role": "assistant", "content": [{"type": "reasoning", "text": "hmm"}, call, request]},
        {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "a", "approved": True}]},
    ]


def test_an_approved_vercel_call_still_waits_and_loses_the_id_that_needs_its_reasoning():
    history = formats.as_vercel([user("Go."), *busywork(8)]) + waiting_for_approval()
    *_, said, approval = Session("s").compact(history, budget_tokens=3_000).messages
    assert approval == history[-1]
    assert [part["type"] for part in said["content"]] == ["tool-call", "tool-approval-request"]
    assert "fc_1" not in text_of(said)
    assert Session("s").export("vercel") == history


@pytest.mark.host
def test_vercels_own_schema_accepts_what_comes_back():
    history = [{"role": "system", "content": "Be brief."}, user([IMAGE]), user("Go."), *step("shot", {}, [IMAGE])]
    Session("other").compact(history)
    outputs = [Session("other").export("vercel")]
    context = history[:1] + formats.as_vercel(history[1:])
    for mode, budget in [("auto", 5_000), ("prune", 9_000), ("auto", 4_000), ("auto", 900)]:
        context = Session("s").compact(context + formats.as_vercel(busywork(6)), mode=mode, budget_tokens=budget)
        assert context.status == "compacted"
        outputs.append(context := context.messages)
    outputs.append(Session("s").compact(context + waiting_for_approval(), budget_tokens=700).messages)
    assert formats.vercel_schema_accepts([*outputs, history]) == [True] * len(outputs) + [False]


CLINE = [{"type": "text", "text": "<task>Tidy.</task>"}, {"type": "text", "text": "<environment_details>\nACT MODE"}]
UNREAD = {
    "LangChain dump": [{"type": "human", "data": {"content": "Go."}}, {"type": "ai", "data": {"content": "Yes."}}],
    "LangChain serialised": [{"lc": 1, "type": "constructor", "kwargs": {"content": "Go."}}],
    "Vercel UI": [{"id": "1", "role": "user", "parts": [{"type": "text", "text": "Go."}]}],
    "Pydantic AI": [{"kind": "request", "parts": [{"part_kind": "user-prompt", "content": "Go."}]}],
    "text in another field": [{"role": "user", "message": "Go."}],
    "calls in another field": [user("Go."), {**assistant(""), "toolInvocations": [{"result": "x"}]}],
    "calls of another type": [user("Go."), assistant([{"type": "toolRequest", "id": "1"}])],
    "rows of a log": [{"type": "user", "message": user("Go.")}],
    "Cline": [user(CLINE), *busywork(1)],
    "Anthropic and Bedrock": [user("Go."), *busywork(1), *formats.as_bedrock(busywork(1))],
    "Anthropic and Vercel": [user("Go."), *busywork(1), *formats.as_vercel(busywork(1))],
    "Gemini and plain text": [*formats.as_gemini([user("Go.")]), assistant("Yes.")],
}


@pytest.mark.parametrize("name", UNREAD)
def test_a_history_that_no_format_claims_is_refused_with_those_that_are_read(name):
    with pytest.raises(BadInput, match=r"anthropic.*openai-chat.*openai-responses.*gemini.*bedrock.*vercel"):
        Session("s").compact(UNREAD[name])
    assert not Session("s").exists()


def test_other_formats_do_not_load_these():
    script = (
        "import sys, pageout; pageout.Session('s').compact([{'role': 'user', 'content': 'Go.'}]);"
        "print([name for name in ('gemini', 'bedrock', 'vercel') if f'pageout.wires.{name}' in sys.modules])"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == []
