import pytest

from pageout.hosts.readers import logs_in
from support.host_logs import append, catch_up, codex_header, codex_item, codex_says, history, texts


def turn(number):
    return codex_says("user", f"ask {number}"), codex_says("assistant", f"answer {number}")


def said(*numbers):
    return [line for number in numbers for line in (f"user: ask {number}", f"assistant: answer {number}")]


def fork_of(parent, thread):
    base = {"thread_id": parent.stem.rpartition("-")[2], "end_byte_offset": parent.stat().st_size}
    return codex_header(thread, history_base=base)


def rolled_back(turns):
    return {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": turns}}


def test_the_first_header_names_the_session_and_project(tmp_path):
    [log] = logs_in(append(tmp_path / "log", codex_header("child"), codex_header("parent")))
    assert (log.host, log.session, log.project) == ("codex", "child", "/srv/app")


def test_a_fork_of_a_fork_has_each_ancestor_up_to_where_it_left(tmp_path):
    first = append(tmp_path / "archived_sessions/rollout-t-a.jsonl", codex_header("a"), *turn(1))
    second = append(tmp_path / "sessions/01/rollout-t-b.jsonl", fork_of(first, "b"), *turn(2))
    third = append(tmp_path / "sessions/02/rollout-t-c.jsonl", fork_of(second, "c"), *turn(3))
    append(first, *turn(8))
    append(second, *turn(9))
    assert history(third) == said(1, 2, 3)
    assert history(append(third, *turn(4))) == said(1, 2, 3, 4)


def test_a_fork_whose_parent_is_gone_keeps_its_own_turns_and_counts_the_gap(tmp_path):
    parent = append(tmp_path / "rollout-t-a.jsonl", codex_header("a"), *turn(1))
    fork = append(tmp_path / "rollout-t-b.jsonl", fork_of(parent, "b"), *turn(2))
    parent.unlink()
    assert catch_up(fork).unreadable == 1
    assert history(fork) == said(2)


def test_a_thread_continued_in_a_new_file_repeats_nothing(tmp_path):
    old = append(tmp_path / "rollout-t-a.jsonl", codex_header("a"), *turn(1))
    new = append(tmp_path / "rollout-t-a_b.jsonl", fork_of(old, "a"), *turn(3))
    catch_up(append(old, *turn(2)))
    assert catch_up(new).added == 2
    assert history(new) == said(1, 3)


@pytest.mark.parametrize(("turns", "kept"), [(0, [1, 2, 3]), (1, [1, 2]), (2, [1]), (9, [])])
def test_a_rollback_takes_its_turns_off_the_current_branch(tmp_path, turns, kept):
    path = append(tmp_path / "log", codex_header(), *turn(1), *turn(2), *turn(3))
    catch_up(path)
    assert history(append(path, rolled_back(turns), *turn(4))) == said(*kept, 4)


def test_a_compaction_keeps_the_originals_and_adds_its_summary_as_context(tmp_path):
    summary = codex_says("assistant", "Summary") | {"metadata": {"compaction_output": True}}
    compacted = {"type": "compacted", "payload": {"message": "Summary", "replacement_history": [turn(1)[0]["payload"]]}}
    path = append(tmp_path / "log", codex_header(), *turn(1), summary, compacted, *turn(2))
    assert history(path) == [*said(1), "user: Summary", *said(2)]
    assert texts(path, "context") == ["Summary"]


def test_only_what_the_user_typed_is_the_users(tmp_path):
    path = append(
        tmp_path / "log",
        codex_header(),
        codex_says("user", "Be nice", "Fix it", origins=["agents_md.instructions", "user.text"]),
        codex_says("user", "<environment_context>x</environment_context>", "<hook_prompt>Go on</hook_prompt>"),
        codex_says("user", "# Context from my IDE setup:\n\nOpen tabs: a.py\n\n## My request for Codex:\nRename it"),
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Rename it"}},
    )
    assert texts(path, "user") == ["Fix it", "Rename it"]
    assert len(texts(path, "context")) == 4


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Chunk ID: 1\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\n", "error"),
        ("Exit code: 0\nWall time: 0 seconds\nOutput:\nExit code: 1", "result"),
        ("Chunk ID: 1\nWall time: 1 seconds\nProcess running with session ID 7\nOutput:\nExit code: 1", "result"),
        ('{"output":"no","metadata":{"exit_code":1}}', "error"),
        ("apply_patch verification failed: no such line", "error"),
    ],
)
def test_a_result_failed_when_its_own_exit_code_says_so(tmp_path, output, outcome):
    call = codex_item("custom_tool_call", name="run", call_id="c", input="x")
    path = append(
        tmp_path / "log", codex_header(), call, codex_item("custom_tool_call_output", call_id="c", output=output)
    )
    assert history(path)[-1] == f"{outcome} c: {output}"


def test_the_earliest_logs_with_bare_items_are_read(tmp_path):
    header = {"id": "old", "timestamp": "2025-08-01", "instructions": None}
    path = append(tmp_path / "log", header, {"record_type": "state"}, *(record["payload"] for record in turn(1)))
    assert (logs_in(path)[0].session, history(path)) == ("old", said(1))
