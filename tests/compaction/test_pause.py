"""Compacting once the prompt cache has expired, in loops that pass a clock."""

import pytest

from pageout import BadInput, Pageout, Session
from support.histories import busywork, user

SIZES = {"trigger_tokens": 50_000, "budget_tokens": 5_000}
WROTE_FOR_AN_HOUR = {"input_tokens": 0, "cache_creation": {"ephemeral_1h_input_tokens": 9}}


def marked(**ttl):
    return [{"type": "text", "text": "Go on.", "cache_control": {"type": "ephemeral", **ttl}}]


@pytest.fixture
def past():
    return [user("Never use green."), *busywork(20)]


@pytest.mark.parametrize(
    ("options", "last", "request_parts", "lifetime"),
    [
        ({}, marked(), {}, 300),
        ({}, marked(ttl="1h"), {}, 3_600),
        ({}, marked(), {"system": marked(ttl="1h")}, 3_600),
        ({}, "Go on.", {"usage": WROTE_FOR_AN_HOUR}, 3_600),
        ({"cache_seconds": 1_800}, marked(), {}, 1_800),
    ],
)
def test_a_loop_compacts_only_once_the_lifetime_has_passed(past, options, last, request_parts, lifetime):
    statuses = []
    for now in (0, lifetime - 1, 2 * lifetime - 2, 3 * lifetime):
        # A new object each time, as in another process.
        pageout = Pageout("work", clock=lambda now=now: now, **SIZES, **options)
        pageout.fit([*past, user(last)], **request_parts)
        statuses.append(pageout.last.status)
    assert statuses == ["unchanged", "unchanged", "unchanged", "compacted"]
    assert pageout.last.tokens_after <= 5_000


def test_nothing_happens_without_a_clock_a_lifetime_or_a_third_to_free(past):
    history = [*past, user(marked())]
    size = Session("a").compact(history, **SIZES).tokens_before
    assert Session("a").compact(history, cache_seconds=1, **SIZES).status == "unchanged"
    assert Session("b").compact(past, idle_seconds=10**6, **SIZES).status == "unchanged"
    assert Session("c").compact([*past, user(marked(ttl="9d"))], idle_seconds=10**6, **SIZES).status == "unchanged"
    sizes = SIZES | {"budget_tokens": size * 3 // 4}
    assert Session("d").compact(history, idle_seconds=301, **sizes).status == "unchanged"
    assert Session("e").compact(history, idle_seconds=301, **SIZES).status == "compacted"


@pytest.mark.parametrize("switch", ["PAGEOUT_AUTO_COMPACT", "PAGEOUT_COMPACT_AFTER_PAUSE"])
def test_either_switch_turns_it_off(monkeypatch, past, switch):
    monkeypatch.setenv(switch, "false")
    assert Session().compact(past, idle_seconds=999, cache_seconds=300, **SIZES).status == "unchanged"


def test_the_result_is_the_one_that_the_trigger_would_give(tmp_path, past):
    after_pause = Session("work", home=tmp_path / "a").compact(past, idle_seconds=999, cache_seconds=300, **SIZES)
    at_trigger = Session("work", home=tmp_path / "b").compact(past, trigger_tokens=6_000, budget_tokens=5_000)
    assert after_pause.status == "compacted"
    assert after_pause.messages == at_trigger.messages


def test_a_client_of_the_server_passes_its_pause_and_short_sizes(server, past):
    sizes = {"trigger_tokens": "50%", "budget_tokens": "5k", "window_tokens": "100k", "cache_seconds": 300}
    assert server.compact(past, session="work", idle_seconds=299, **sizes)["status"] == "unchanged"
    assert server.compact(past, session="work", idle_seconds=301, **sizes)["tokens_after"] <= 5_000


@pytest.mark.parametrize("options", [{"clock": 5}, {"cache_seconds": -1}, {"idle_seconds": "long"}])
def test_a_wrong_clock_is_refused(options):
    with pytest.raises(BadInput, match=next(iter(options))):
        Pageout(**options)
