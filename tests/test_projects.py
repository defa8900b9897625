"""The Git worktrees of one repository are one project."""

import json
import shutil

import pytest

from pageout import Session
from pageout.archive.records import Pin
from support.histories import user
from support.real_hosts import as_json
from support.worktrees import add_worktree, git, make_repository

RULE = "Never push to main."


def store_session(folder, name="billing"):
    Session(name, project=folder).compact([user("The replica port is 6439.")])


def store_as_released(folder):
    """Release 0.1.0 took a worktree's own path for the project."""
    session = Session("billing")
    session.project = str(folder)
    session.compact([user("The replica port is 6439.")])
    session.store.change_pins([Pin(RULE, str(folder))], [])


def listed(shell, folder):
    return [one["session"] for one in as_json(shell.pageout("sessions", "--json", cwd=folder))]


def assert_all_is_seen_from(shell, folder):
    assert listed(shell, folder) == ["billing"]
    assert "6439" in shell.pageout("search", "replica", cwd=folder).stdout
    assert RULE in shell.pageout("pin", cwd=folder).stdout
    today = Session("today", project=folder).confined_to("project")
    today.compact([user("Go on.")])
    assert RULE in today.checkpoint_read()
    assert "6439" in today.other("billing").checkpoint_read()


def test_sessions_and_pins_are_shared_and_outlast_their_worktree(shell):
    first, second = add_worktree(shell, "first"), add_worktree(shell, "second")
    store_session(first)
    shell.pageout("pin", RULE, cwd=first)
    git(shell, "worktree", "remove", first)
    assert_all_is_seen_from(shell, second)


def test_what_was_stored_under_a_worktrees_path_follows(shell):
    store_as_released(add_worktree(shell, "first"))
    assert_all_is_seen_from(shell, add_worktree(shell, "second"))
    assert as_json(shell.pageout("unpin", "1", "--json")) == []
    assert Session().store.pins() == []


def test_it_follows_after_the_worktree_was_seen_once_and_removed(shell):
    worktree = add_worktree(shell, "first")
    store_as_released(worktree)
    shell.pageout("sessions")
    git(shell, "worktree", "remove", worktree)
    assert_all_is_seen_from(shell, shell.project)


def test_it_follows_while_git_still_lists_a_deleted_worktree(shell):
    worktree = add_worktree(shell, "first")
    store_as_released(worktree)
    shutil.rmtree(worktree)
    assert_all_is_seen_from(shell, shell.project)


def test_it_follows_from_a_worktree_that_claude_code_made_and_removed(shell):
    store_as_released(make_repository(shell, shell.project) / ".claude" / "worktrees" / "fix")
    assert_all_is_seen_from(shell, shell.project)


def test_a_folder_in_a_worktree_is_that_folder_in_the_main_one(shell):
    inside = add_worktree(shell, "first") / "api"
    inside.mkdir()
    assert Session(project=inside).project == str(shell.project / "api")


def test_the_worktrees_of_a_bare_repository_are_one_project(shell, tmp_path):
    git(shell, "clone", "--bare", make_repository(shell, shell.project), tmp_path / "app.git")
    for name in ("first", "second"):
        git(shell, "worktree", "add", tmp_path / name, cwd=tmp_path / "app.git")
    store_session(tmp_path / "first")
    assert listed(shell, tmp_path / "second") == ["billing"]
    assert listed(shell, shell.project) == []


def test_a_submodule_and_a_repository_inside_a_worktree_stay_apart(shell, tmp_path):
    nested = make_repository(shell, add_worktree(shell, "first") / "vendored")
    library = make_repository(shell, tmp_path / "library")
    git(shell, "-c", "protocol.file.allow=always", "submodule", "add", library)
    for folder in (nested, shell.project / "library"):
        assert Session(project=folder).project == str(folder)


@pytest.mark.parametrize("link", [b"", b"gitdir: /nowhere", b"gitdir: \xff\0"])
def test_a_broken_link_leaves_the_folder_a_project_of_its_own(shell, link):
    (shell.project / ".git").write_bytes(link)
    assert Session(project=shell.project).project == str(shell.project)


def test_archiving_that_is_off_is_off_in_every_worktree(shell):
    first, second = add_worktree(shell, "first"), add_worktree(shell, "second")
    shell.pageout("archive", "off", cwd=first)
    row = {"type": "user", "uuid": "1", "parentUuid": None, "cwd": str(second), "message": {"content": "Private."}}
    log = shell.home / "log.jsonl"
    log.write_text(json.dumps(row) + "\n")
    hook = ("hook", "claude-code", "archive")
    shell.pageout(*hook, stdin=json.dumps({"transcript_path": str(log)}))
    assert listed(shell, second) == []
    shell.pageout("archive", "on")
    shell.pageout(*hook, stdin=json.dumps({"transcript_path": str(log)}))
    assert listed(shell, second) == ["log"]
