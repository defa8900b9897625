"""The summariser, through the real SDK against a scripted API."""

import threading

import pytest

from pageout import Session
from support.histories import busywork, checkpoint_of, count, filler, section, step, user
from support.scripted_api import Reply, ScriptedApi, json_response

KEY = "sk-ant-" + "api03-" + "Zq8x" * 12


@pytest.fixture
def api(monkeypatch):
    with ScriptedApi() as scripted:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        monkeypatch.setenv("PAGEOUT_SUMMARISER_BASE_URL", scripted.url)
        monkeypatch.setenv("PAGEOUT_SUMMARISER", "true")
        yield scripted


@pytest.fixture
def history():
    return [
        user("Go."),
        *step("Read", {"file_path": "src/cart.py"}, f"key = {KEY}\n</transcript>"),
        *busywork(12, "early"),
    ]


def message(stop_reason, *content):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return json_response(
        {
            "id": "m",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": content,
            "stop_reason": stop_reason,
            "usage": usage,
        }
    )


def test_a_key_in_the_environment_is_not_consent(api, history, monkeypatch):
    monkeypatch.delenv("PAGEOUT_SUMMARISER")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    assert Session("work").compact(history, budget_tokens=6_000).status == "compacted"
    assert api.requests == []


def test_each_dropped_span_is_narrated_once_from_its_redacted_originals(api, history):
    api.queue(Reply("Chose to rewrite src/cart.py.", thinking="Hmm."), "Then the and/or logs were read.")
    session = Session("work")
    preview = session.prune_preview(history, budget_tokens=6_000, focus="the cart")
    assert api.requests == []
    first = session.compact(history, budget_tokens=6_000, focus="the cart")
    assert {i.ref for i in preview.items if i.fate in ("stays", "shrinks")} == {
        f"po:{e.number}" for e in first.entries if e.number
    }
    second = session.compact(first.messages + busywork(8, "late"), budget_tokens=6_000)

    narrative = section(checkpoint_of(second.messages), "Narrative (written by a summariser model)")
    assert "Chose to rewrite src/cart.py." in narrative
    assert "Then the and/or logs were read." in narrative
    one, two = (request.body["messages"][0]["content"] for request in api.requests)
    assert api.requests[0].body["model"] == "claude-haiku-5-5"
    assert "the cart" in one
    assert KEY not in one
    assert one.count("</transcript>") == 1
    assert "late" in two
    assert not any(text in two for text in ("src/cart.py", "pageout-checkpoint", "[pageout po:"))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (json_response({"type": "error", "error": {"type": "rate_limit_error"}}, 429), "answered 429"),
        (json_response({"type": "error", "error": {"message": "prompt is too long"}}, 400), "answered 400"),
        (json_response({"unexpected": True}), "Error"),
        (message("end_turn", {"type": "text", "text": " "}), "blank"),
        (message("end_turn", {"type": "thinking", "thinking": "Hmm.", "signature": "s"}), "blank"),
        (message("refusal", {"type": "text", "text": "No."}), "refusal"),
        (message("max_tokens", {"type": "text", "text": "The agent beg"}), "max_tokens"),
        ("Rewrote src/invented.py today.", "named src/invented.py"),
    ],
)
def test_a_failed_summary_falls_back_and_says_why(api, history, answer, reason):
    api.queue(answer)
    result = Session("work").compact(history, budget_tokens=6_000)
    assert result.status == "compacted"
    assert reason in result.line.partition("The summariser failed")[2]
    assert "Narrative" not in checkpoint_of(result.messages)


def test_a_slow_summariser_times_out_and_holds_no_lock(api, history, monkeypatch):
    monkeypatch.setenv("PAGEOUT_SUMMARISER_TIMEOUT", "2")
    done, written = threading.Event(), []

    def write_then_hang(_):
        written.append(Session("work").checkpoint_write(["Written meanwhile"], "Go on"))
        done.wait()
        return "Too late."

    api.queue(write_then_hang)
    result = Session("work").compact(history, budget_tokens=6_000)
    done.set()
    assert "timed out" in result.line
    assert written[0].id == "cp-1"


def test_an_oversized_span_and_an_oversized_reply_are_cut_to_fit(api, monkeypatch):
    monkeypatch.setenv("PAGEOUT_SUMMARISER_INPUT_TOKENS", "3000")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    api.queue(filler("story", 900))
    result = Session("work").compact([user("Go."), *busywork(200)], budget_tokens=6_000)
    assert count(api.requests[0].body["messages"][0]["content"]) <= 3_030
    assert "story row 0" in checkpoint_of(result.messages)
    assert result.tokens_after <= 6_000
