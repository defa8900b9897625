"""`pageout pin` and `unpin`."""

import pytest

from pageout import Session
from support.histories import busywork, checkpoint_of, stored_bytes, user
from support.real_hosts import as_json

RULE = "Never push to main."


@pytest.fixture
def is_pinned(history):
    """Whether a compaction of that session brings in the rule, which its history does not hold."""

    def check(name, project):
        result = Session(name, project=project).compact(history, budget_tokens=4_000)
        return RULE in checkpoint_of(result.messages)

    return check


def test_a_pin_holds_in_its_project_and_its_subfolders_only(shell, is_pinned, tmp_path):
    assert RULE in shell.pageout("pin", RULE).stdout
    assert is_pinned("here", shell.project)
    assert is_pinned("below", shell.project / "src")
    assert not is_pinned("elsewhere", tmp_path / "other")
    assert not is_pinned("like name", f"{shell.project}-2")
    assert not is_pinned("no project", None)


def test_a_sessions_pin_holds_in_that_session_only(shell, is_pinned):
    Session("work", project=shell.project).compact([user("Go.")])
    shell.pageout("pin", RULE, "--session", "work")
    assert is_pinned("work", shell.project)
    assert not is_pinned("neighbour", shell.project)


def test_a_pin_for_all_holds_in_any_project_and_in_none(shell, is_pinned, tmp_path):
    shell.pageout("pin", RULE, "--all")
    assert is_pinned("elsewhere", tmp_path / "other")
    assert is_pinned("no project", None)


def test_the_user_can_unpin_a_rule_and_the_model_cannot(shell, is_pinned, history):
    shell.pageout("pin", RULE)
    Session("work", project=shell.project).checkpoint_write([], "Go", retire_rules=[RULE])
    assert is_pinned("work", shell.project)
    shell.pageout("unpin", "1")
    history += busywork(10)
    assert not is_pinned("work", shell.project)


def test_a_rule_holds_at_most_2000_characters(shell):
    shell.pageout("pin", "a" * 2_000)
    refused = shell.pageout("pin", "b" * 2_001, check=False)
    assert refused.returncode == 1
    assert "2,000" in refused.stderr
    assert [pin["rule"] for pin in as_json(shell.pageout("pin", "--json"))] == ["a" * 2_000]


def test_a_secret_in_a_pin_reaches_no_file(shell, own_store):
    token = "ghp" + "_" + "Qm7Zt2Lx9" * 4
    assert "[redacted github-token" in shell.pageout("pin", f"Deploy with {token}.").stdout
    assert token.encode() not in stored_bytes(own_store)
