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
