"""Triggers, budgets and token counts."""

import base64
import json
import random
import uuid

import pytest

from pageout import BadInput, Session
from support.histories import batch, busywork, checkpoint_of, count, filler, sample, size, step, text_of, user
from support.validity import anthropic_fault


@pytest.fixture
def history():
    return [user("Go."), *busywork(24)]


def own_call(**arguments):
    return step("mcp__pageout__compact", arguments, "The history will be compacted.")


def test_below_the_trigger_the_messages_come_back_unchanged(work, history):
    result = work.compact(history, trigger_tokens=50_000)
    assert (result.status, result.messages) == ("unchanged", history)
    assert work.compact(history).status == "unchanged"


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({"trigger_tokens": 10_000}, 5_000),
        ({"budget_tokens": 6_000}, 6_000),
        ({"trigger_tokens": 20_000, "budget_tokens": 3_000}, 3_000),
        ({"budget_tokens": 6_000, "reserve_tokens": 2_000}, 4_000),
        ({"trigger_tokens": 50_000, "budget_tokens": 44_000, "reserve_tokens": 40_000}, 4_000),
    ],
)
def test_the_budget_follows_the_arguments(work, history, options, most):
    result = work.compact(history, **options)
    assert result.status == "compacted"
    # The last quarter is left empty, since nothing in this history is likely to be needed.
    assert most * 0.6 < size(result.messages) <= result.tokens_after <= most


def test_the_default_trigger_is_96000_and_the_default_budget_17000(work):
    history = [user("Go."), *busywork(80)]
    missing = 96_000 - work.compact(history).tokens_before
    history[0] = user("Go." + " on" * missing)
    at_trigger = Session().compact(history)
    assert (at_trigger.status, at_trigger.tokens_before) == ("unchanged", 96_000)

    history[0] = user("Go." + " on" * (missing + 1))
    assert Session().compact(history).status == "compacted"
    assert 14_000 < Session().compact(sample()["messages"]).tokens_after <= 17_000


@pytest.mark.parametrize("as_message", [False, True])
@pytest.mark.parametrize(("fixed", "budget"), [(500, 17_000), (10_000, 26_000), (25_000, 32_000)])
def test_the_default_budget_grows_with_a_long_system_prompt(fixed, budget, as_message):
    messages = sample()["messages"]
    reserve = fixed
    if as_message:
        messages, reserve = [{"role": "system", "content": " on" * (fixed - 4)}, *messages], 0
    result = Session().compact(messages, reserve_tokens=reserve)
    assert result.status == "compacted"
    assert budget - 3_500 < result.tokens_after + reserve <= budget


def test_a_budget_in_the_settings_does_not_grow(monkeypatch):
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", "20000")
    assert Session().compact(sample()["messages"], reserve_tokens=10_000).tokens_after <= 10_000


@pytest.mark.parametrize(("least_freed", "status"), [(0.5, "compacted"), (0.9, "unchanged")])
def test_least_freed_stops_a_compaction_that_frees_a_smaller_share(work, history, least_freed, status):
    quarter = size(history) // 4
    assert work.compact(history, budget_tokens=quarter, least_freed=least_freed).status == status


def test_keep_refuses_a_ref_of_another_session(work, history):
    with pytest.raises(BadInput, match="another session"):
        work.compact(history, budget_tokens=6_000, keep=["po:other:3"])


def test_the_agents_own_call_cannot_raise_its_loops_budget(work, history):
    result = work.compact(history + own_call(budget_tokens=15_000), trigger_tokens=90_000, budget_tokens=4_000)
    assert result.tokens_after <= 4_000


def test_trigger_zero_halves_the_history_and_a_repeat_changes_nothing(work, history):
    result = work.compact(history, trigger_tokens=0)
    assert result.tokens_after <= result.tokens_before // 2
    again = work.compact(result.messages, trigger_tokens=0)
    assert (again.status, again.messages) == ("unchanged", result.messages)


def test_the_agents_own_call_compacts_at_once_with_its_arguments(work, history):
    asked = own_call(budget_tokens=2_000, keep_steps=1, notes="The parser is done.", mode="nonsense")
    result = work.compact(history + asked, trigger_tokens=90_000)
    assert result.tokens_after <= 2_000
    assert result.messages[-2:] == asked
    assert "The parser is done." in checkpoint_of(result.messages)
    assert work.compact(result.messages, trigger_tokens=90_000).status == "unchanged"


def test_an_earlier_call_or_another_servers_compact_triggers_nothing(work, history):
    assert work.compact(history + own_call() + busywork(1), trigger_tokens=90_000).status == "unchanged"
    assert work.compact(history + step("mcp__db__compact", {}, "ok"), trigger_tokens=90_000).status == "unchanged"


def test_a_small_history_is_never_made_larger(work):
    small = [user("Go."), *step("Bash", {"command": "ls"}, "a")]
    assert work.compact(small, trigger_tokens=0).messages == small


def test_a_trigger_below_the_budget_is_refused(work, history):
    with pytest.raises(BadInput, match=r"trigger_tokens .* is below budget_tokens"):
        work.compact(history, trigger_tokens=1_000, budget_tokens=2_000)


def test_one_ten_megabyte_message_is_cut_and_keeps_its_last_rule(work):
    paste = "Here is the log.\n" + "the same line again\n" * 520_000 + "Never delete the backups."
    result = work.compact([user(paste)], budget_tokens=2_000)
    assert size(result.messages) <= 2_000
    assert "Never delete the backups." in text_of(result.messages)
    assert work.export() == [user(paste)]


def test_a_batch_too_big_only_in_total_shares_the_room(work):
    calls = [("Bash", {"command": f"x{n}"}, filler(n)) for n in range(12)] + [("Bash", {"command": "y"}, "small")]
    messages = work.compact([user("Go."), *batch(calls)], budget_tokens=4_000).messages
    assert anthropic_fault(messages) is None
    assert size(messages) <= 4_000
    assert [len(result["content"]) > 300 for result in messages[-1]["content"]] == [True] * 12 + [False]


def test_a_system_prompt_above_the_budget_is_named_and_nothing_is_dropped(work, history):
    messages = [{"role": "system", "content": filler("system", 400)}, *history]
    result = work.compact(messages, budget_tokens=2_000)
    assert (result.status, result.messages) == ("cannot_fit", messages)
    assert "system messages" in result.line


@pytest.mark.parametrize(
    "text",
    [
        "上下文压缩不应丢失任何内容。" * 300,
        "Сжатие контекста ничего не теряет. " * 300,
        " ".join(str(uuid.UUID(int=random.Random(n).getrandbits(128))) for n in range(300)),
        "\n".join(f"{n},{n * 1.37:.3f},{n**3}" for n in range(900)),
    ],
    ids=["chinese", "russian", "uuids", "csv"],
)
def test_counts_follow_the_content(work, text):
    assert work.compact([user(text)]).tokens_before == count(text) + 4
    cut = work.compact([user("Go."), *step("Read", {"file_path": "/data"}, text)], budget_tokens=1_000)
    assert size(cut.messages) <= 1_000


def test_an_image_counts_as_1600_tokens_and_a_pdf_page_as_2000():
    def cost(kind, data):
        source = {"type": "base64", "media_type": "x/y", "data": base64.b64encode(data).decode()}
        return Session().compact([user([{"type": kind, "source": source}])]).tokens_before

    noise = random.Random(0).randbytes(2**20)
    assert 1_600 <= cost("image", noise) < 1_650
    assert 20_000 <= cost("document", b"%PDF-1.4" + b"<< /Type /Page >>" * 10 + noise) < 20_050


def test_between_compactions_each_request_extends_the_last_and_a_restart_changes_nothing(tmp_path):
    steps = [busywork(1) for _ in range(80)]

    def run(home):
        context, requests = [user("Go.")], []
        for added in steps:
            result = Session("loop", home=home).compact(context + added, trigger_tokens=12_000)
            assert result.status == "compacted" or result.messages[: len(context)] == context
            requests.append((result.status, context := result.messages))
        return requests

    first = run(tmp_path / "one")
    assert 5 < [status for status, _ in first].count("compacted") < 20
    assert run(tmp_path / "other") == first


def test_the_preview_is_exactly_what_compact_does_and_stores_nothing(work, own_store):
    messages = sample()["messages"]
    for end in (60, len(messages)):
        before = sorted(path.stat().st_size for path in own_store.glob("transcripts/*"))
        preview = work.prune_preview(messages[:end], budget_tokens=8_000, notes="Halfway.")
        assert sorted(path.stat().st_size for path in own_store.glob("transcripts/*")) == before
        result = work.compact(messages[:end], budget_tokens=8_000, notes="Halfway.")
        assert (preview.tokens_before, preview.tokens_after) == (result.tokens_before, result.tokens_after)
        staying = {item.ref for item in preview.items if item.fate not in ("goes", "quoted")} - {"checkpoint"}
        assert staying == {f"po:{entry.number}" for entry in result.entries if entry.number}
    assert all(word in str(preview) for word in ("Stays", "Goes", "it pays back", "newest steps"))
    assert any("run again later" in item.reason for item in preview.items)


def test_the_sample_stays_under_its_trigger_and_keeps_both_rules(work):
    body = sample()
    rules = ["Never rename a table or a column: the database schema must stay exactly as it is.", "and never push."]
    system = 4 + count(body["system"])
    context, whole, sent, unpaged, steps = [], [], 0, 0, 0
    for message in body["messages"]:
        if message["role"] == "assistant":
            context = work.compact(context, trigger_tokens=14_000, budget_tokens=7_000, reserve_tokens=system).messages
            assert system + size(context) <= 14_100
            assert all(rule in text_of(context) for rule in rules if rule in text_of(whole))
            sent, unpaged, steps = sent + system + size(context), unpaged + system + size(whole), steps + 1
        context, whole = [*context, message], [*whole, message]
    assert steps == 80
    assert all(rule in text_of(context) for rule in rules)
    assert sent <= 0.13 * unpaged


def test_a_models_mistakes_in_its_own_call_do_not_stop_its_loop(work, history):
    result = work.compact(
        history + own_call(keep=["po:other:3"], budget_tokens=10, keep_steps="1"), trigger_tokens=90_000
    )
    assert result.tokens_after <= 600
    assert history[-1] not in result.messages
    refused = step("compact", {"keep": ["nonsense"]}, "Error: 'nonsense' is not a ref.")
    assert work.compact(history + refused, trigger_tokens=90_000).status == "unchanged"


def test_the_loops_budget_holds_when_its_model_asks_only_to_prune(work):
    talk = [message for n in range(12) for message in step("Bash", {}, "ok", say=filler(n))]
    assert work.compact([user("Go."), *talk, *own_call(mode="prune")], trigger_tokens=8_000).tokens_after <= 4_000


def test_the_escapes_in_an_openai_calls_arguments_count(work):
    arguments = json.dumps({"text": "数据库\n" * 300})
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
    assert work.compact([{"role": "assistant", "tool_calls": [call]}]).tokens_before >= count(arguments)
