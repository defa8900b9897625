"""Histories that callers alter from one request to the next, share a name for, or take elsewhere."""

import re
from copy import deepcopy

import pytest

from pageout import BadInput, Pageout, Session
from support.histories import archived, assistant, blocks, busywork, checkpoint_of, step, text_of, user

SIZES = {"trigger_tokens": 9_000, "budget_tokens": 4_000}


def as_block(messages, text):
    content = messages[-1]["content"]
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return [*messages[:-1], user([*content, {"type": "text", "text": text}])]


def as_message(messages, text):
    return [*messages, user(text)]


def inside_the_text(messages, text):
    last = deepcopy(messages[-1])
    holder = last if isinstance(last["content"], str) else last["content"][-1]
    holder["content"] += f"\n\n{text}"
    return [*messages[:-1], last]


def on_the_prompt(messages, text):
    return [*as_block(messages[:1], text), *messages[1:]]


@pytest.mark.parametrize("wording", ["<system-reminder>It is 10:{:02}</system-reminder>", "Current time: 10:{:02}"])
@pytest.mark.parametrize("add", [as_block, as_message, inside_the_text])
def test_per_request_text_costs_neither_the_notes_nor_the_view(work, add, wording):
    history, compactions = [user("Migrate billing.")], 0
    for n in range(24):
        history += busywork(1)
        result = work.compact(add(history, wording.format(n)), **SIZES)
        compactions += result.status == "compacted"
        assert wording.format(n) in text_of(result.messages)
        if n == 2:
            work.checkpoint_write(["Moved the schema"], "Backfill")
    assert 2 <= compactions <= 4
    assert "Moved the schema" in checkpoint_of(result.messages)
    assert "Moved the schema" in work.checkpoint_read()
    assert len(blocks(work.export(), "tool_result")) == 24


def test_a_reminder_that_is_reworded_on_an_old_prompt_starts_no_branch(work, own_store):
    history = [user("Go.")]
    for n in range(6):
        history += busywork(1)
        work.compact(on_the_prompt(history, f"<system-reminder>It is 10:{n:02}</system-reminder>"))
    assert len([record for record in archived(own_store) if record["kind"] == "call"]) == 6


def test_a_note_does_not_follow_a_request_that_was_taken_back(work):
    history = [user("Go."), *busywork(2)]
    for sequel in ([user("Take the safe path."), *busywork(1)], []):
        work.compact([*history, user("Take the risky path.")])
        work.checkpoint_write(["Took the risky path"], "Pray")
        work.compact(history + sequel)
        assert "risky" not in text_of(work.compact(history + sequel + busywork(12), **SIZES).messages)


def masked(history, mask, spared=3):
    history = deepcopy(history)
    for result in blocks(history, "tool_result")[:-spared]:
        result["content"] = mask(result["content"])
    return history


MASKS = {
    "brackets": lambda _: "[old output removed]",
    "count": lambda text: f"Old environment output: ({len(text.splitlines())} lines omitted)",
    "empty": lambda _: "",
    "cut": lambda text: text[:100] + "... (truncated)",
    "other language": lambda _: "[旧的输出]",
}


@pytest.mark.parametrize(
    "alter",
    [
        *(lambda history, mask=mask: masked(history, mask) for mask in MASKS.values()),
        lambda history: history[:1] + history[1:][-8:],
        lambda history: history[-8:],
    ],
    ids=[*MASKS, "window after the task", "window"],
)
def test_masked_results_and_a_sliding_window_are_archived_once(work, own_store, alter):
    history = [user("Go.")]
    for n in range(12):
        history += busywork(1)
        work.compact(alter(history))
        if n == 1:
            work.checkpoint_write(["Moved the schema"], "Backfill")
    assert work.export() == history
    assert len(archived(own_store)) == len(history) + 1
    assert "Moved the schema" in work.checkpoint_read()


def test_results_may_be_masked_in_a_compacted_history(work):
    history = [user("Go."), *busywork(12)]
    context, more = work.compact(history, budget_tokens=6_000).messages, busywork(1)
    work.compact(masked(context + more, MASKS["brackets"], spared=1))
    assert work.export() == history + more


@pytest.mark.parametrize("edit", ["the port is 2222", "the port is 1111, as the file says", "ok"])
def test_a_result_that_was_corrected_is_not_taken_for_a_mask(work, edit):
    history = [user("Go."), *step("Bash", {"command": "probe"}, "the port is 1111\nso the old file says"), *busywork(2)]
    work.compact(history)
    history[2]["content"][0]["content"] = edit
    work.compact(history)
    assert work.export() == history


def test_a_turn_that_was_deleted_in_mid_conversation_stays_out(work):
    before, after = [user("Go."), *busywork(1)], busywork(12)
    work.compact([*before, assistant("Well?"), user("Never use green."), *after], **SIZES)
    assert "green" not in text_of(work.compact(before + after, **SIZES).messages)


@pytest.mark.parametrize("prefix", ["[10:42] ", "[Mon 2026-03-02 10:42 UTC]\n", "You are terse.\n\n"])
def test_a_checkpoint_is_recognised_behind_other_text(work, prefix):
    history, more = [user("Never use green."), *busywork(12)], busywork(12)
    first, *rest = work.compact(history, **SIZES).messages
    result = work.compact([user(prefix + first["content"]), *rest, *more], **SIZES)
    assert work.export() == history + more
    assert text_of(result.messages).count("<pageout-checkpoint") == 1
    assert ("terse" in text_of(result.messages)) == ("terse" in prefix)
    assert "10:42" not in text_of(result.messages)


def test_two_live_conversations_under_one_name_keep_their_notes_searches_and_views_apart():
    alice, bob = Pageout("support", **SIZES), Pageout("support", **SIZES)
    hers, his = [user("My order is ALICE-111."), *busywork(12)], [user("My order is BOB-222."), *busywork(12)]
    sent, more = alice.fit(hers), busywork(1)
    bob.fit(his)
    found = alice.call("transcript_search", {"query": "order"})
    assert "ALICE-111" in found
    assert "BOB-222" not in found
    alice.call("checkpoint_write", {"completed": ["Refunded"], "next_action": "Write to Alice"})
    for _ in range(3):
        his += busywork(12)
        assert "Alice" not in text_of(bob.fit(his)) + bob.call("checkpoint_read", {})
    assert alice.fit(hers + more) == sent + more
    assert "Write to Alice" in text_of(alice.fit(hers + more + busywork(12)))


def test_a_session_follows_its_conversation_when_another_process_takes_it_further(work):
    history = [user("Go."), *busywork(1)]
    work.compact(history)
    history += busywork(1)
    Session("work").compact(history)
    assert work.export() == history


def job(port):
    return [user(f"Job {port}"), *step("Bash", {"command": "cat db.conf"}, f"port {port}"), *busywork(12)]


@pytest.mark.parametrize("used_steps", [3, 27])
def test_under_a_used_name_a_compacted_historys_refs_still_give_its_own_originals(work, used_steps):
    Session("work").compact(job(1111)[:used_steps])
    history = job(2222)
    context = Session("first").compact(history, **SIZES).messages
    work.compact([*context, assistant("Done.")], **SIZES)
    assert work.read("po:3").text == "port 2222"
    assert work.read(work.search("port 2222").hits[0].ref).text == "port 2222"
    assert work.read("po:work:3").text == "port 1111"
    assert work.read(work.search("port 1111", scope="all").hits[0].ref).text == "port 1111"
    assert work.export() == [*history, assistant("Done.")]
    kept = work.compact([*context, *busywork(12)], keep=["po:3"], **SIZES).messages
    assert "port 2222" in text_of(kept)
    assert "port 1111" not in text_of(kept)


@pytest.mark.parametrize("is_used", [False, True])
@pytest.mark.parametrize("options", [SIZES, {"mode": "prune"}], ids=["auto", "prune"])
def test_refs_from_another_store_are_refused(work, tmp_path, options, is_used):
    if is_used:
        Session("work").compact(job(1111))
    context = Session("work", home=tmp_path / "other").compact(job(2222), **options).messages
    work.compact(context)
    refs = set(re.findall(r"po:\d+", text_of(context)))
    assert refs
    for ref in refs:
        with pytest.raises(BadInput, match="its original is not here"):
            work.read(ref)
    assert work.export() == context


@pytest.mark.parametrize("resends_all", [False, True])
def test_calls_with_no_session_go_on_in_one(work, resends_all):
    history, context, compactions = [user("Go.")], [user("Go.")], 0
    for _ in range(24):
        added = busywork(1)
        history += added
        result = Session().compact(history if resends_all else context + added, **SIZES)
        context = result.messages
        compactions += result.status == "compacted"
    assert [info.name for info in work.sessions()] == [result.session]
    assert Session(result.session).export() == history
    assert 2 <= compactions <= 4


def test_calls_with_no_session_that_part_ways_or_only_greet_alike_get_their_own():
    opening = [user("Go."), *busywork(1)]
    ours = Session().compact(opening + busywork(1)).session
    assert Session().compact(opening + busywork(2)).session != ours
    greeting = [user("Hi."), assistant("Hello.")]
    assert Session().compact(greeting).session != Session().compact([*greeting, user("I am Bob.")]).session


def test_no_hash_of_an_unnamed_sessions_opening_outlasts_forgetting_a_text_in_it(own_store):
    session = Session()
    session.compact([user("The PIN is 4821."), *busywork(1)])
    assert len(archived(own_store, "stand-in")) == 1
    session.forget_text("4821")
    assert archived(own_store, "stand-in") == []
