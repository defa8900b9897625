"""What is archived when a history is sent again, retried, rewound, forked or replaced."""

import base64
import json
import random
from copy import deepcopy

import pytest

from pageout import BadInput, Session
from support.histories import (
    archived,
    assistant,
    blocks,
    busywork,
    checkpoint_of,
    filler,
    sample,
    step,
    stored_bytes,
    text_of,
    user,
)


def found(session, query, **filters):
    return [hit.excerpt for hit in session.search(query, **filters).hits]


@pytest.mark.parametrize("options", [{"trigger_tokens": 20_000}, {"mode": "prune"}], ids=["auto", "prune"])
def test_every_original_is_archived_once_however_often_it_is_sent(work, own_store, options):
    history, context = sample()["messages"], []
    for message in history:
        context = work.compact([*context, message], **options).messages
    assert work.export() == history
    assert len(archived(own_store)) == len(blocks(history)) + sum(isinstance(m["content"], str) for m in history)
    assert b"[pageout po:" not in next(own_store.glob("transcripts/*.jsonl")).read_bytes()


def test_modes_can_alternate(work):
    history = [user("Go."), *busywork(10)]
    context = work.compact(history, mode="prune").messages
    for options in ({"budget_tokens": 4_000}, {"mode": "prune", "keep_steps": 1}) * 2:
        history += (added := busywork(5))
        context = work.compact(context + added, **options).messages
    assert work.export() == history


def test_thinking_cache_marks_list_form_and_a_new_system_prompt_do_not_hide_a_known_history(work, own_store):
    history = [
        {"role": "system", "content": "It is Monday."},
        user("Go."),
        *step("Bash", {"command": "ls"}, "a b", thinking="Hm."),
    ]
    work.compact(history)
    again = deepcopy(history)
    again[0]["content"] = "It is Tuesday."
    again[1]["content"] = [{"type": "text", "text": "Go.", "cache_control": {"type": "ephemeral"}}]
    del again[2]["content"][0]
    again[3]["content"][0]["content"] = [{"type": "text", "text": "a b"}]
    work.compact([*again, assistant("Done.")])
    assert work.export() == [*history, assistant("Done.")]
    assert len(archived(own_store)) == 7
    assert found(work, "Tuesday") == ["It is Tuesday."]


def test_equal_turns_that_happened_twice_stay_two(work):
    history = [user("Again."), assistant("Done.")] * 2 + [
        user("Again."),
        *busywork(8),
        assistant("Done."),
        user("Again."),
    ]
    context = work.compact(history, budget_tokens=3_000).messages
    work.compact([*context, assistant("Done."), user("Again.")])
    assert work.export() == [*history, assistant("Done."), user("Again.")]


def test_the_same_request_twice_stores_nothing_more(work, own_store):
    history = [user("Go."), *busywork(10)]
    first = work.compact(history, budget_tokens=3_000)
    size = len(next(own_store.glob("transcripts/*.jsonl")).read_bytes())
    second = work.compact(history, budget_tokens=3_000)
    assert (second.messages, second.checkpoint) == (first.messages, first.checkpoint)
    assert len(next(own_store.glob("transcripts/*.jsonl")).read_bytes()) == size


def test_a_retry_starts_a_branch_and_the_old_one_stays_reachable(work):
    opening = [user("Name a colour.")]
    work.compact([*opening, assistant("Crimson.")])
    work.compact([*opening, assistant("Teal.")])
    assert work.export() == [*opening, assistant("Teal.")]
    assert found(work, "Crimson") == []
    assert work.read("po:2").text == "Crimson."
    assert "abandoned branch" in str(work.search("Crimson", scope="all"))
    assert work.export(head="po:2") == [*opening, assistant("Crimson.")]
    work.compact([*opening, assistant("Crimson.")])
    assert found(work, "Crimson") == ["Crimson."]


def test_a_rewind_into_the_kept_steps_leaves_the_later_words_and_notes_behind(work):
    history = [user("Go."), *busywork(12), assistant("Which?"), user("Take the risky path."), *busywork(1)]
    context = work.compact(history, budget_tokens=6_000).messages
    work.checkpoint_write(["Took the risky path"], "Pray")
    added = [user("Take the safe path."), *busywork(12)]
    result = work.compact(context[:-3] + added, budget_tokens=6_000)
    assert work.export() == history[:-3] + added
    assert "risky" not in text_of(result.messages) + work.checkpoint_read()
    assert "Take the safe path." in text_of(result.messages)


def test_a_rewind_to_before_a_compaction_forgets_what_came_after(work):
    early = [user("Go."), *busywork(6)]
    work.compact([*early, assistant("Well?"), user("Never use green."), *busywork(8)], budget_tokens=3_000)
    assert "green" not in text_of(work.compact(early + busywork(8), budget_tokens=3_000).messages)


def test_a_fork_takes_its_past_along_and_then_goes_its_own_way(work):
    history = [user("Never use green."), *step("Bash", {"command": "probe"}, "the port is 6439"), *busywork(10)]
    context = work.compact(history, budget_tokens=3_000).messages
    ours, theirs = (
        [assistant("Ours."), user("Paint it red."), *busywork(6)],
        [assistant("Theirs."), user("Paint it blue."), *busywork(6)],
    )
    work.compact(context + ours, budget_tokens=3_000)
    fork = Session("fork")
    preview = fork.prune_preview(context + theirs, budget_tokens=3_000)
    forked = fork.compact(context + theirs, budget_tokens=3_000)

    assert (work.export(), fork.export()) == (history + ours, history + theirs)
    assert preview.tokens_after == forked.tokens_after
    assert "Session: fork" in checkpoint_of(forked.messages)
    assert "Never use green." in checkpoint_of(forked.messages)
    assert fork.read("po:3").text == "the port is 6439"
    assert (found(fork, "red"), found(work, "blue")) == ([], [])


def test_an_unrelated_history_under_a_used_name_gets_none_of_the_old_one(work):
    work.checkpoint_write(["Fed the walrus"], "Feed it again", rules=["Mind the walrus"])
    old = work.compact([user("Look after the walrus."), *busywork(10)], budget_tokens=3_000).messages
    other = [user("Write a compiler."), *busywork(10)]
    assert "walrus" not in text_of(work.compact(other, budget_tokens=3_000).messages) + work.checkpoint_read()
    assert work.export() == other
    assert "Mind the walrus" in text_of(work.compact(old + busywork(6), budget_tokens=3_000).messages)


def test_the_session_comes_from_the_checkpoint_and_never_from_an_equal_opening():
    history = [user("Go."), *busywork(10)]
    first, second = (Session().compact(history, budget_tokens=3_000) for _ in range(2))
    assert first.session != second.session
    assert Session().compact(first.messages + busywork(1)).session == first.session


def test_one_image_through_a_hundred_compactions_is_stored_once(work, own_store):
    data = base64.b64encode(random.Random(0).randbytes(300_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    history = context = [user("Look.")]
    for n in range(100):
        added = step("screenshot", {"n": n}, [image]) + busywork(1)
        history, context = history + added, work.compact(context + added, budget_tokens=3_000).messages
    assert stored_bytes(own_store).count(data[:2_000].encode()) == 1
    assert work.export() == history
    assert work.read("po:3").images == [("image/png", data)]


def test_a_file_read_fifty_times_is_stored_once(work, own_store):
    history = [user("Go."), *(m for _ in range(50) for m in step("Read", {"file_path": "/a"}, filler("same", 200)))]
    work.compact(history)
    assert next(own_store.glob("transcripts/*.jsonl")).read_bytes().count(b"same row 7 ") == 1
    assert work.export() == history


@pytest.mark.parametrize(
    "text", ["lone \ud83d surrogate", "nul \0 byte", "line\u2028separator\x85", "crlf\r\n", "\ufeffbom"]
)
def test_any_text_is_stored_found_and_returned(work, text):
    history = [user(text), *step(text, {text: text}, text), *busywork(8)]
    assert text.strip() in text_of(work.compact(history, budget_tokens=3_000).messages)
    assert work.export() == history
    assert work.search(text).hits
    work.checkpoint_write([text], text, title=text)


def test_names_cannot_leave_the_store_or_collide(own_store):
    names = ["../x", "..", "/etc/passwd", "a/b", "a-b", "Case", "case", "con", "名前", "po:a:1"]
    for name in names:
        Session(name).compact([user(f"I am {name}")])
    assert [Session(name).export() for name in names] == [[user(f"I am {name}")] for name in names]
    assert len({path.name.lower() for path in own_store.glob("transcripts/*.jsonl")}) == len(names)
    assert list(own_store.parent.iterdir()) == [own_store]
    assert Session().read("po:po:a:1:1").text == "I am po:a:1"
    with pytest.raises(BadInput, match="session name"):
        Session("two\nlines").compact([])


def test_projects_with_like_paths_are_kept_apart(tmp_path):
    folders = [tmp_path / "a/b-c", tmp_path / "a-b/c", tmp_path / "other/b-c"]
    for n, folder in enumerate(folders):
        Session(f"s{n}", project=folder).compact([user(f"The walrus is number {n}.")])
    for n, folder in enumerate(folders):
        assert found(Session(project=folder), "walrus", scope="project") == [f"The walrus is number {n}."]


def test_a_pruned_history_names_its_session_and_a_fork_of_it_archives_the_originals(work):
    history, more = [user("Go."), *busywork(8)], busywork(2)
    pruned = work.compact(history, mode="prune").messages
    for _ in range(2):
        Session("fork").compact(pruned + more, mode="prune")
    assert Session("fork").export() == history + more
    assert Session().compact(pruned + more, mode="prune").session in ("work", "fork")


def test_a_request_merged_into_the_checkpoints_text_is_told_from_it(work):
    history = [user("Never use green."), *busywork(8), assistant("Done.")]
    (checkpoint,) = work.compact(history, budget_tokens=3_000, keep_steps=0).messages
    merged, more = user(checkpoint["content"] + "\n\nNow paint it."), busywork(8)
    work.compact([merged])
    result = work.compact([merged, *more], budget_tokens=3_000)
    assert work.export() == [*history, user("Now paint it."), *more]
    assert "User: Now paint it." in checkpoint_of(result.messages)


def test_a_checkpoint_from_another_store_is_carried_as_unverified_and_not_as_the_users_words(work, tmp_path):
    context = (
        Session("work", home=tmp_path).compact([user("Never use green."), *busywork(8)], budget_tokens=3_000).messages
    )
    checkpoint = checkpoint_of(work.compact(context + busywork(8), budget_tokens=3_000).messages)
    assert "Never use green." in checkpoint.partition("Unverified: ")[2]
    assert work.search("green", role="user").hits == []


def test_another_sessions_checkpoint_pasted_in_mid_conversation_is_only_quoted(work):
    pasted = checkpoint_of(Session("other").compact([user("Paint it."), *busywork(8)], budget_tokens=3_000).messages)
    history = [user("Never push to main."), *busywork(2), assistant("Done."), user(pasted), *busywork(8)]
    assert "User: Never push to main." in checkpoint_of(work.compact(history, budget_tokens=3_000).messages).replace(
        " (open)", ""
    )
    assert work.export() == history


def test_a_new_history_under_a_used_name_is_told_that_there_is_an_earlier_one(work):
    work.compact([user("The port is 6543."), assistant("Noted.")])
    work.checkpoint_write(["Found the port"], "Connect")
    work.compact([user("Resume.")])
    assert "An earlier history under this name has cp-1" in work.checkpoint_read()
    assert "branches have some: use scope=all" in str(work.search("6543"))


def test_reordered_keys_and_a_removed_older_pair_do_not_hide_a_known_history(work):
    history = sample()["messages"][:41]
    context = json.loads(json.dumps(work.compact(history, budget_tokens=16_000).messages, sort_keys=True))
    assert len(context) > 11
    work.compact([context[0], *context[3:], assistant("Done.")])
    assert work.export() == [*history, assistant("Done.")]
