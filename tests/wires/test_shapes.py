"""Odd and broken histories, and what the output may and may not contain."""

import json

import pytest

from pageout import Session
from support.histories import assistant, batch, blocks, busywork, checkpoint_of, filler, size, step, text_of, user
from support.strict_api import signature, stale_thinking
from support.validity import anthropic_fault, chat_fault, responses_fault


def test_a_history_cut_at_any_position_compacts_to_a_valid_one():
    history = [
        user("Go."),
        *busywork(4),
        *batch([("Bash", {"command": f"x{n}"}, filler(n)) for n in range(5)]),
        *busywork(3),
    ]
    for end in range(1, len(history) + 1):
        result = Session(f"cut-{end}").compact(history[:end], budget_tokens=1_500)
        assert anthropic_fault(result.messages) is None
        assert size(result.messages) <= 1_500


def test_the_last_four_steps_stay_whole_after_the_checkpoint(work):
    history = [user("Go."), *busywork(30)]
    messages = work.compact(history, budget_tokens=8_000).messages
    assert messages[0]["content"].startswith("<pageout-checkpoint>")
    assert messages[-8:] == history[-8:]


def test_keep_steps_zero_leaves_the_checkpoint_and_a_call_in_flight(work):
    history = [user("Go."), *busywork(10)]
    assert len(work.compact(history, budget_tokens=4_000, keep_steps=0).messages) == 1
    in_flight = step("Bash", {"command": "sleep 9"}, "", say="Waiting.")[0]
    messages = Session().compact([*history, in_flight], budget_tokens=4_000, keep_steps=0).messages
    assert messages[1:] == [{"role": "assistant", "content": in_flight["content"][1:]}]


def test_a_missing_result_is_filled_in_and_a_stray_one_left_out(work):
    unanswered, _ = step("Bash", {"command": "ls"}, "")
    _, stray = step("Bash", {"command": "pwd"}, "stray output")
    history = [user("Go."), *busywork(10), unanswered, user("Stop that."), assistant("Stopped."), stray, user("Next.")]
    messages = work.compact(history, budget_tokens=4_000).messages
    assert anthropic_fault(messages) is None
    assert "no result was recorded" in text_of(messages)
    assert work.export() == history


def test_text_before_a_result_is_moved_behind_it(work):
    call, answer = step("Bash", {"command": "ls"}, "a b")
    answer["content"].insert(0, {"type": "text", "text": "Hurry up."})
    messages = work.compact([user("Go."), *busywork(10), call, answer], budget_tokens=4_000).messages
    assert anthropic_fault(messages) is None
    assert messages[-1]["content"] == answer["content"][::-1]


def test_a_call_that_is_still_running_stays_for_its_later_result(work):
    call, answer = step("Bash", {"command": "make all"}, "started")
    answer["content"][0]["status"] = "running"
    messages = work.compact([user("Go."), call, answer, *busywork(20)], budget_tokens=4_000).messages
    assert call["content"][0] in blocks(messages)
    assert answer["content"][0] in blocks(messages)


def test_unknown_blocks_and_fields_pass_through(work):
    call, answer = step("Bash", {"command": "ls"}, "a b")
    call["content"].insert(0, {"type": "hologram", "frames": [1, 2]})
    call["content"][1]["caller"] = {"type": "direct"}
    call["mood"] = "bright"
    assert work.compact([user("Go."), *busywork(10), call, answer], budget_tokens=4_000).messages[-2:] == [call, answer]


def test_a_providers_compaction_block_comes_first_and_unaltered(work):
    sealed = {"type": "compaction", "content": "Earlier work.", "encrypted_content": "abcd" * 100, "signature": "s"}
    history = [assistant([sealed]), user("Go on."), *busywork(10)]
    once = work.compact(history, budget_tokens=4_000).messages
    twice = work.compact(once + (more := busywork(10)), budget_tokens=4_000).messages
    assert once[0] == twice[0] == assistant([sealed])
    assert work.export() == history + more


@pytest.mark.parametrize("options", [{"trigger_tokens": 6_000}, {"mode": "prune"}], ids=["auto", "prune"])
def test_no_signed_thinking_ever_follows_a_changed_prefix(work, options):
    context, signed_turns_sent = [user("Go.")], 0
    for turn in range(30):
        context = work.compact(context, **options).messages
        assert stale_thinking(context) is None
        signed_turns_sent += len(blocks(context, "thinking"))
        call, answer = step("Bash", {"command": f"x{turn}"}, filler(turn), thinking="Let me see.")
        call["content"][0]["signature"] = signature(context)
        context = [*context, call, answer]
    assert signed_turns_sent >= 4
    assert len(blocks(work.export(), "thinking")) == 29


@pytest.mark.parametrize("form", [str, lambda text: [{"type": "text", "text": text}]], ids=["string", "list"])
def test_every_unread_result_shows_its_start_and_its_last_line(work, form):
    logs = [f"START {n}\n{filler(n, 400)}\nERROR: part {n} broke" for n in range(8)]
    unread = batch(
        [*(("Bash", {"command": f"build {n}"}, form(log)) for n, log in enumerate(logs)), ("Bash", {}, None)]
    )
    messages = work.compact([user("Go."), *unread], budget_tokens=4_000).messages
    for n, result in enumerate(messages[-1]["content"][:8]):
        assert f"START {n}" in result["content"]
        assert result["content"].endswith(f"ERROR: part {n} broke")
    assert messages[-1]["content"][8]["content"] is None
    assert messages[-2] == unread[0]


def test_no_marker_enters_the_models_own_text_or_arguments(work):
    write = step("Write", {"file_path": "/big.py", "content": filler("big", 900)}, "Written.", say=filler("talk", 500))
    history = [user("Go."), *busywork(5), *write]
    messages = work.compact(history, budget_tokens=3_000).messages
    said = blocks([message for message in messages if message["role"] == "assistant"])
    assert all(block in blocks(history) for block in said)
    assert "Write call, tool output: Written." in checkpoint_of(messages)
    assert anthropic_fault(messages) is None


def test_a_file_that_holds_a_ref_or_a_receipt_is_ordinary_text(work):
    text = "[pageout po:12 Read /x; 3 lines]\nsee po:12\n" + filler("doc")
    history = [user("Go."), *step("Read", {"file_path": "/doc.md"}, text), *busywork(12)]
    pruned = work.compact(history, mode="prune").messages
    opening, ref, rest = pruned[2]["content"][0]["content"].split(" ", 2)
    assert (opening, rest) == ("[pageout", "Read /doc.md; 62 lines]")
    assert work.read(ref).text == text


def test_calls_come_back_in_the_callers_format_after_a_change_of_provider(work):
    history = [user("Go."), *step("Read", {"file_path": "/a.py"}, filler("a")), *busywork(8)]
    work.compact(history)
    for wire, fault in (("openai-chat", chat_fault), ("openai-responses", responses_fault)):
        converted = work.export(wire)
        result = work.compact(converted, budget_tokens=5_000)
        assert result.status == "compacted"
        assert fault(converted) is fault(result.messages) is None
        assert "tool_use" not in json.dumps(result.messages)
    assert work.export() == history


def test_at_most_the_callers_own_cache_breakpoints_are_sent(work):
    history = [user("Go."), *busywork(4), *busywork(20, lines=3)]
    for block in blocks(history, "tool_result"):
        block["cache_control"] = {"type": "ephemeral"}
    messages = work.compact(history, budget_tokens=4_000, keep_steps=2).messages
    assert len(blocks(messages, "tool_result")) > 2
    assert json.dumps(messages).count("cache_control") == 2


@pytest.mark.parametrize("field", [{"audio": {"id": "audio_1"}}, {"refusal": "I cannot help with that."}])
def test_a_chat_turn_that_has_no_content_stays_in_the_window(work, field):
    turn = {"role": "assistant", "content": None, **field}
    history = [message for n in range(8) for message in (user(filler(n)), assistant("Read."))]
    messages = work.compact([*history, user("Say it."), turn, user("And?")], budget_tokens=3_000).messages
    assert messages[-2:] == [turn, user("And?")]
