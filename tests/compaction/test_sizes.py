"""Sizes mean the same, and are checked alike, wherever they are given."""

import pytest

from pageout import BadInput, Pageout, Session
from pageout.hosts import requests
from support.histories import busywork, step, user


def test_a_trigger_that_is_set_alone_takes_the_budget_down_with_it(monkeypatch):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "8000")
    assert Session().compact([user("Go."), *busywork(12)]).tokens_after <= 4_000


@pytest.mark.parametrize(("trigger", "budget"), [("8000", "9000"), ("", "100000"), ("0", ""), ("", "0")])
def test_settings_that_would_compact_at_every_call_are_refused(monkeypatch, trigger, budget):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", trigger)
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", budget)
    with pytest.raises(BadInput, match="must be from 1 up to trigger_tokens"):
        Session()


def test_a_model_cannot_raise_the_budget_of_the_settings(monkeypatch):
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", "3000")
    pageout = Pageout("work")
    pageout.fit([user("Go."), *busywork(20), *step("compact", {"budget_tokens": 900_000}, "Soon.")])
    assert pageout.last.status == "compacted"
    assert pageout.last.tokens_after <= 3_000
    requests.leave(pageout.session, {"budget_tokens": 900_000})
    assert requests.take(pageout.session) == {"budget_tokens": 3_000}


def test_empty_messages_are_the_agents_own_call(server):
    server.compact([user("Go.")], session="work")
    reply = server.text("compact", session="work", messages=[], notes="Half done.")
    assert "Your notes are saved" in reply
    assert "will be compacted" in reply
    assert server.compact([], session="work")["messages"] == []


def sizes_sent(pageout, steps):
    history, sizes = [user("Go.")], []
    for _ in range(steps):
        history = pageout.fit([*history, *busywork(1)])
        sizes.append(pageout.last.tokens_after)
    return sizes


def test_a_small_window_takes_the_settings_sizes_down_with_it(monkeypatch):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "400k")
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", "100k")
    sizes = sizes_sent(Pageout(window_tokens="16k"), steps=30)
    assert 10_000 < max(sizes) <= 12_000
    assert min(sizes[15:]) <= 6_000


def test_a_share_in_the_settings_needs_a_window_and_is_else_the_default(monkeypatch):
    defaults = Session().settings.sizes
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "10%")
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", "4%")
    assert Session().settings.sizes == defaults
    history = [user("Go."), *busywork(20)]
    assert Session("a").compact(history, window_tokens=1_000_000).status == "unchanged"
    assert Session("b").compact(history, window_tokens=100_000).tokens_after <= 4_000


def test_a_budget_that_turns_out_above_a_share_is_half_of_it(monkeypatch):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "10%")
    monkeypatch.setenv("PAGEOUT_BUDGET_TOKENS", "50k")
    assert Session().compact([user("Go."), *busywork(20)], window_tokens=100_000).tokens_after <= 5_000


def test_with_auto_compact_off_a_loop_compacts_only_at_a_size_that_it_names_or_when_asked(monkeypatch):
    monkeypatch.setenv("PAGEOUT_TRIGGER_TOKENS", "8k")
    history = [user("Go."), *busywork(20)]
    assert "unprompted" in Pageout().tools()[0]["description"]
    monkeypatch.setenv("PAGEOUT_AUTO_COMPACT", "false")
    pageout = Pageout(window_tokens=16_000)
    assert pageout.fit(history) == history
    assert "automatic compaction is off" in pageout.last.line
    assert "unprompted" not in pageout.tools()[0]["description"]
    assert "call compact" not in pageout.instructions
    pageout.fit([*history, *step("compact", {}, "Soon.")])
    assert pageout.last.status == "compacted"
    assert Session("named").compact(history, trigger_tokens="8k").status == "compacted"
