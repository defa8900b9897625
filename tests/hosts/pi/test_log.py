from support.host_logs import PI_HEADER, append, catch_up, history, pi_says, texts


def test_a_branch_replaces_the_abandoned_turns_even_from_a_record_of_unknown_type(tmp_path):
    setting = {"type": "invented", "id": "2", "parentId": "1"}
    path = append(
        tmp_path / "log", PI_HEADER, pi_says("user", "Go", ("1", None)), setting, pi_says("assistant", "A", ("3", "2"))
    )
    catch_up(path)
    assert history(append(path, pi_says("assistant", "B", ("4", "2")))) == ["user: Go", "assistant: B"]
    assert history(append(path, pi_says("user", "More", ("5", "3")))) == ["user: Go", "assistant: A", "user: More"]
    assert history(append(path, pi_says("user", "Anew", ("6", None)))) == ["user: Anew"]


def test_an_old_log_keeps_equal_turns_and_a_call_with_no_result(tmp_path):
    call = pi_says("assistant", [{"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "a"}}])
    path = append(
        tmp_path / "log", PI_HEADER, pi_says("user", "Go"), pi_says("assistant", []), pi_says("user", "Go"), call
    )
    assert history(path) == ["user: Go", "user: Go", 'call c: read {"path": "a"}']


def test_shell_runs_summaries_and_extensions_messages_are_context(tmp_path):
    path = append(
        tmp_path / "log",
        PI_HEADER,
        pi_says("bashExecution", command="ls", output="a.txt"),
        pi_says("bashExecution", command="env", output="hidden", excludeFromContext=True),
        {"type": "compaction", "summary": "Summary"},
        {"type": "custom_message", "content": "From an extension"},
    )
    assert texts(path, "context") == ["$ ls\na.txt", "Summary", "From an extension"]
    assert texts(path, "user") == []
