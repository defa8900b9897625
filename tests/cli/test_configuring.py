"""`pageout config`."""

import json

import pytest

from pageout import Session
from support.real_hosts import as_json
from support.stdio import Server


def test_config_changes_a_setting_and_keeps_the_users_comments(shell, own_store, history):
    own_store.mkdir()
    (own_store / "config.toml").write_bytes(b"\xef\xbb\xbf# mine\r\nbudget_tokens = 3000\r\n")
    shell.pageout("config", "trigger_tokens", "9000")
    assert "# mine" in (own_store / "config.toml").read_text()
    assert Session().compact(history).tokens_after <= 3_000
    assert shell.pageout("config", "trigger_tokens", "--unset").stdout == "96000\n"


def sizes_in(shell, folder=None):
    shown = as_json(shell.pageout("config", "--json", cwd=folder))
    return [(shown[name], shown["sources"][name]) for name in ("trigger_tokens", "budget_tokens")]


def test_a_low_trigger_can_be_set_alone(shell):
    shell.pageout("config", "trigger_tokens", "9k")
    assert sizes_in(shell) == [(9_000, "config.toml"), (4_500, "default")]


def test_a_projects_settings_hold_in_its_folders_and_worktrees_and_nowhere_else(shell, tmp_path, own_store, history):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    worktree, below, other = tmp_path / "worktree", shell.project / "src", tmp_path / "project-2"
    shell.run([*git, "init"])
    shell.run([*git, "commit", "--allow-empty", "-m", "Start"])
    shell.run([*git, "worktree", "add", worktree])
    below.mkdir()
    other.mkdir()
    shell.pageout("config", "trigger_tokens", "400k")
    shell.pageout("config", "budget_tokens", "3k")
    shell.pageout("config", "--project", "trigger_tokens", "9k", cwd=worktree)

    for folder in (shell.project, below, worktree):
        assert sizes_in(shell, folder) == [(9_000, f"project {shell.project}"), (3_000, "config.toml")]
        assert Session(project=folder).compact(history).status == "compacted"
    assert sizes_in(shell, other)[0] == (400_000, "config.toml")
    assert Session("other", project=other).compact(history).status == "unchanged"
    assert f"trigger_tokens is from project {shell.project}" in shell.pageout("status").stdout
    assert "overrides it" in shell.pageout("config", "trigger_tokens", "300k").stderr
    assert shell.run([*git, "status", "--porcelain"]).stdout == ""

    shell.env["PAGEOUT_TRIGGER_TOKENS"] = "50%"
    assert sizes_in(shell)[0] == ("50%", "PAGEOUT_TRIGGER_TOKENS")
    assert "at 50% of the model's window" in shell.pageout("status").stdout
    shell.pageout("config", "--project", "trigger_tokens", "--unset")
    assert "projects" not in (own_store / "config.toml").read_text()


def test_the_server_uses_the_settings_of_the_project_that_it_was_started_in(shell, own_store, history):
    shell.pageout("config", "--project", "trigger_tokens", "6k")
    with Server(own_store, cwd=shell.project) as server:
        assert server.compact(history, session="work")["tokens_after"] <= 3_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["trigger_tokens", "120%"], "up to 100%"),
        (["trigger_tokens", "0%"], "up to 100%"),
        (["trigger_tokens", "lots"], "such as 96000 or 400k"),
        (["--project", "secret_patterns", "abc"], "cannot be set for one project"),
        (["--project", "budget_tokens", "70%"], "up to trigger_tokens (60% of"),
        (["budget_tokens", "70%"], "Change the other first in /"),
    ],
)
def test_a_wrong_setting_is_refused_and_not_saved(shell, own_store, arguments, cause):
    shell.pageout("config", "--project", "trigger_tokens", "60%")
    before = (own_store / "config.toml").read_text()
    assert cause in shell.pageout("config", *arguments, check=False).stderr
    assert (own_store / "config.toml").read_text() == before


def test_commands_take_a_share_of_the_window_that_they_are_given(shell, history):
    given = json.dumps(history)
    done = as_json(shell.pageout("compact", "--json", "--budget", "10%", "--window", "30k", stdin=given))
    assert done["status"] == "compacted"
    assert done["tokens_after"] <= 3_000
    replayed = as_json(shell.pageout("replay", "-", "--json", "--trigger", "30%", "--window", "30k", stdin=given))
    assert replayed["trigger_tokens"] == 9_000
    assert "needs window_tokens" in shell.pageout("compact", "--budget", "10%", stdin=given, check=False).stderr
