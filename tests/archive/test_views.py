"""A caller that sends its full history on every call gets the last compaction plus what is new."""

import base64
import json
import random
import subprocess
import sys
from copy import deepcopy
from itertools import pairwise

import pytest

from pageout import BadInput, Pageout, Session
from pageout.wires import WIRES, History
from support.histories import assistant, busywork, filler, step, stored_bytes, text_of, user

SIZES = {"trigger_tokens": 9_000, "budget_tokens": 4_000}
SECRET = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
MARK = {"type": "ephemeral"}


def image(seed):
    data = base64.b64encode(random.Random(seed).randbytes(6_000)).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def turns(count=36):
    """What is added before each request: thinking, images, secrets, replies and results too large to keep."""
    added = [[user(f"Deploy it with {SECRET}. Never use green.")]]
    for n in range(count):
        if n % 9 == 4:
            added.append(step("screenshot", {"n": n}, [{"type": "text", "text": "Shown."}, image(n)]))
        elif n % 9 == 7:
            added.append([assistant(f"Part {n} is done."), user(f"Go on with part {n + 1}.")])
        else:
            output = f"token={SECRET}\n{filler(f'file{n}', 400 if n == 20 else 60)}"
            added.append(step("Read", {"file_path": f"/src/{n}.py"}, output, thinking=f"Thought {n}."))
    return added


def in_format(name, messages):
    return WIRES[name].join(WIRES["anthropic"].split(messages))


def breaks(requests):
    """How many requests do not start with the one before, byte for byte."""
    texts = [json.dumps(request)[:-1] for request in requests]
    return sum(not later.startswith(earlier) for earlier, later in pairwise(texts))


@pytest.mark.parametrize("options", [SIZES, {"mode": "prune", "trigger_tokens": 12_000}], ids=["auto", "prune"])
@pytest.mark.parametrize("name", ["anthropic", "openai-chat", "openai-responses"])
def test_the_full_history_gets_the_same_requests_as_the_compacted_one(name, options, own_store, tmp_path):
    full, context, requests, compactions = [], [], [], 0
    for added in turns():
        full += in_format(name, added)
        result = Session("work").compact(json.loads(json.dumps(full)), **options)
        other = Session("work", home=tmp_path / "other").compact(context + in_format(name, added), **options)
        context = other.messages
        assert json.dumps(result.messages) == json.dumps(context)
        assert (result.status, result.tokens_before) == (other.status, other.tokens_before)
        requests.append(result.messages)
        compactions += result.status == "compacted"
    assert breaks(requests) == compactions >= 2
    assert SECRET in text_of(requests[-1])
    assert SECRET.encode() not in stored_bytes(own_store)


def test_another_process_goes_on_with_the_same_view(work):
    history = [user(f"Use {SECRET}"), *busywork(12)]
    sent, more = work.compact(history, **SIZES).messages, busywork(1)
    command = [sys.executable, "-m", "pageout", "compact", "--session", "work", "--trigger", "9000", "--budget", "4000"]
    printed = subprocess.run(command, input=json.dumps(history + more), text=True, capture_output=True, check=True)
    assert json.loads(printed.stdout) == sent + more


def test_sources_point_into_the_callers_full_history(work):
    full, kinds = [], set()
    for added in turns():
        full += added
        result = work.compact(full, **SIZES)
        given = History.of(full).entries
        assert WIRES["anthropic"].join(result.entries) == result.messages
        assert result.sources[-1] == len(given) - 1
        for entry, source in zip(result.entries, result.sources, strict=True):
            kinds.add((result.status, source is None, entry.shortened))
            if source is not None:
                assert (entry.kind, entry.call_id) == (given[source].kind, given[source].call_id)
                assert (entry.text != given[source].text) == entry.shortened
    assert {("unchanged", False, True), ("unchanged", True, False), ("compacted", False, True)} <= kinds


def test_the_agents_own_compact_lasts():
    pageout = Pageout("work")
    history = [user("Go."), *busywork(12)]
    pageout.fit(history)
    history += step("compact", {}, pageout.call("compact", {}))
    sent, more = pageout.fit(history), busywork(1)
    assert pageout.last.status == "compacted"
    assert Pageout("work").fit(history) == sent
    assert Pageout("work").fit(history + more) == sent + more


@pytest.mark.parametrize("place", [0, 3, 4, 16, 23, 24, 25, 26])
def test_an_edit_anywhere_brings_back_nothing_of_the_old_text(work, place):
    history = [user("Never use WALRUS."), *busywork(12), assistant("Which one?"), user("The first.")]
    old = json.dumps(history[place])
    for word in ("WALRUS", "dump ", "row 3 ", "Which", "first"):
        old = old.replace(word, f"{word} HERON_MARK ")
    before = [*history[:place], json.loads(old), *history[place + 1 :]]
    assert "HERON_MARK" in text_of(before)
    work.compact(before, **SIZES)
    for more in ([], busywork(1), busywork(12)):
        assert "HERON_MARK" not in text_of(work.compact(history + more, **SIZES).messages)


def test_an_edit_of_only_a_secret_or_an_image_makes_the_view_void(work):
    rest = busywork(12)

    def sent(secret, seed):
        history = [user([{"type": "text", "text": f"Use {secret}"}, image(seed)]), *rest, assistant("Done.")]
        return work.compact(history, **SIZES)

    first = sent(SECRET, 1)
    assert SECRET in text_of(first.messages)
    assert SECRET not in text_of(sent(SECRET[:-1] + "6", 1).messages)
    assert sent(SECRET, 2).checkpoint != first.checkpoint


def test_a_rewind_gets_the_view_of_its_time_and_so_does_the_way_back(work):
    early = [user("Go."), *busywork(12)]
    late = [*early, assistant("Well?"), user("Never use green."), *busywork(8)]
    first, second = (work.compact(history, **SIZES).messages for history in (early, late))
    more = busywork(1)
    assert work.compact(early + more, **SIZES).messages == first + more
    assert work.compact(early[:5], **SIZES).messages == early[:5]
    assert work.compact(late + more, **SIZES).messages == second + more


def test_a_caller_may_keep_one_compaction_and_resend_everything_since(work):
    history = work.compact([user("Go."), *busywork(12)], **SIZES).messages + busywork(8)
    sent, more = work.compact(history, **SIZES).messages, busywork(1)
    assert work.compact(history + more, **SIZES).messages == sent + more


def test_the_view_follows_the_callers_system_prompt_cache_marks_and_stripped_thinking(work):
    full, compactions = [], 0
    for n, added in enumerate(turns(24)):
        full += added
        given = [{"role": "system", "content": f"It is 10:{n:02}."}, *deepcopy(full)]
        for message in given[:-2]:
            if isinstance(message["content"], list):
                message["content"] = [block for block in message["content"] if block["type"] != "thinking"]
        if isinstance(given[-1]["content"], str):
            given[-1]["content"] = [{"type": "text", "text": given[-1]["content"]}]
        given[-1]["content"][-1]["cache_control"] = MARK
        result = work.compact(given, **SIZES)
        assert result.messages[0] == given[0]
        assert json.dumps(result.messages).count("cache_control") == 1
        compactions += result.status == "compacted"
    assert 2 <= compactions <= 5


def test_a_retry_gets_the_same_reply_and_another_budget_is_honoured(work):
    history = [user("Go."), *busywork(20)]
    first, again = (work.compact(history, budget_tokens=3_000) for _ in range(2))
    assert (again.structured(), again.line) == (first.structured(), first.line)
    assert work.prune_preview(history, budget_tokens=9_000).tokens_after > 3_000
    assert work.compact(history, budget_tokens=9_000).tokens_after > 3_000


def test_a_preview_sees_the_view(work):
    history = [user("Go."), *busywork(12)]
    work.compact(history, **SIZES)
    history += busywork(1)
    preview = work.prune_preview(history, **SIZES)
    assert (preview.status, preview.tokens_before) == ("unchanged", work.compact(history, **SIZES).tokens_before)


@pytest.mark.parametrize("damage", [lambda data: data[:40], lambda data: data[:-30] + b"AAAA" + data[-26:]])
def test_a_damaged_view_is_made_again(work, damage):
    history = [user("Never use green."), *busywork(12)]
    work.compact(history, **SIZES)
    work.store.put_value("view", "work", damage(work.store.value("view", "work")))
    result = work.compact(history + busywork(1), **SIZES)
    assert result.status == "compacted"
    assert "Never use green." in text_of(result.messages)


def test_forgetting_erases_the_views(work):
    history = [user("Never use green."), *busywork(12)]
    work.compact(history, **SIZES)
    work.forget_text("use green")
    assert work.store.value("view", "work") is None
    assert "green" not in text_of(work.compact(history, **SIZES).messages)
    work.forget()
    assert work.store.value("view", "work") is None


def test_old_views_do_not_pile_up(work):
    history = [user("Go.")]
    for _ in range(5):
        history += busywork(12)
        work.compact(history, **SIZES)
    assert len(json.loads(work.store.value("view", "work"))) == 2


def test_a_fault_is_named_by_its_place_in_the_full_history(work):
    history = [user("Go."), *busywork(12)]
    work.compact(history, **SIZES)
    with pytest.raises(BadInput, match=r"messages\[25\]"):
        work.compact([*history, {"role": "user", "content": 5}], **SIZES)
