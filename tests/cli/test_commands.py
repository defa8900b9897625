import json
import subprocess
import sys
from pathlib import Path

import click
import pytest

from pageout import Session
from pageout.cli import cli
from support.histories import SAMPLE, checkpoint_of, section, size, step, user


def as_json(done):
    return json.loads(done.stdout)


def test_every_command_has_examples_in_its_help():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        assert f"pageout {name}" in cli.get_command(context, name).help.partition("Examples:")[2]


def test_preview_draws_before_and_after_and_stores_nothing(shell, history):
    done = shell.pageout("preview", "-", "--budget", "4000", stdin=json.dumps(history))
    assert all(text in done.stdout for text in ("█", "tool results", "checkpoint", "pays back", "old, and not in use"))
    assert "\x1b" not in done.stdout
    assert as_json(shell.pageout("sessions", "--all", "--json")) == []


def test_preview_without_a_file_takes_the_projects_newest_session(shell, history):
    Session("work", project=shell.project).compact(history)
    preview = as_json(shell.pageout("preview", "--json"))
    assert (preview["session"], preview["status"]) == ("work", "compacted")
    assert preview["tokens_after"] <= preview["tokens_before"] / 2


def test_compact_gives_back_a_request_body_as_users_save_it(shell, history):
    body = {"model": "m", "system": "Be brief. " * 200, "messages": history}
    (shell.project / "body.json").write_bytes(
        b"\xef\xbb\xbf\r\n" + json.dumps(body, indent=1).replace("\n", "\r\n").encode()
    )
    done = shell.pageout("compact", "body.json", "--budget", "4000")
    assert as_json(done) | {"messages": history} == body
    assert size(as_json(done)["messages"]) <= 4_000 - 600
    assert done.stderr.startswith("Compacted ")


@pytest.mark.parametrize(
    ("arguments", "stdin", "code", "cause"),
    [
        (["compact", "missing.json"], "", 1, "missing.json"),
        (["compact"], "[{", 1, "not valid JSON"),
        (["compact", "--budget", "10"], json.dumps([user("word " * 500)]), 3, "Cannot fit"),
        (["compact", "--budget", "x"], "", 2, "--budget"),
        (["search", "walrus"], "", 1, "No match"),
        (["show", "po:1"], "", 1, "no session"),
        (["export", "nobody"], "", 1, "no session nobody"),
        (["config", "budget_tokens", "many"], "", 1, "whole number"),
        (["config", "trigger_tokens", "100"], "", 1, "Change the other first"),
        (["gc"], "", 2, "Nothing is removed by default"),
    ],
)
def test_a_failure_has_a_cause_and_an_exit_code(shell, arguments, stdin, code, cause):
    done = shell.pageout(*arguments, stdin=stdin, check=False)
    assert done.returncode == code
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_commands_default_to_the_project_also_from_a_subfolder(shell, compacted, history, tmp_path):
    Session("elsewhere", project=tmp_path / "other").compact([user("another replica port")])
    (inside := shell.project / "src").mkdir()
    assert [row["session"] for row in as_json(shell.pageout("sessions", "--json", cwd=inside))] == ["work"]
    assert [
        hit["ref"] for hit in as_json(shell.pageout("search", "replica", "port", "--json", cwd=inside))["hits"]
    ] == ["po:work:3"]
    assert "po:elsewhere:1" in shell.pageout("search", "replica", "--all").stdout
    assert shell.pageout("show", "po:3", cwd=inside).stdout == "the replica port is 6439\n"
    assert "cp-1" in shell.pageout("checkpoints").stdout
    assert checkpoint_of(compacted) in shell.pageout("checkpoints", "cp-1").stdout
    assert as_json(shell.pageout("export", "work")) == {"messages": history}


def test_transcript_text_cannot_steer_the_terminal(shell):
    text = "walrus \x1b[2J\x1b]0;title\x07 \x9b31m [bold red]x[/] \rover \u202e"
    history = [user(text), *step(text, {"command": text}, text * 400), *step("Bash", {}, "done")]
    Session("work", project=shell.project).compact(history)
    Session("work").checkpoint_write([text], text, title=text)
    shell.pageout("pin", text)
    for command in (
        ["search", "walrus"],
        ["show", "po:1"],
        ["sessions"],
        ["checkpoints", "cp-1"],
        ["pin"],
        ["preview"],
    ):
        shown = subprocess.run(
            [sys.executable, "-m", "pageout", *command], env=shell.env, cwd=shell.project, capture_output=True
        ).stdout.decode()
        assert "\\x1b[2J" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e\r")
    assert "[bold red]x[/]" in shell.pageout("show", "po:1").stdout
    assert as_json(shell.pageout("show", "po:1", "--json"))["text"] == text


def test_a_pin_is_in_every_checkpoint_of_its_project_until_the_user_unpins_it(shell, history, tmp_path):
    def pinned(name, project):
        session = Session(name, project=project)
        session.checkpoint_write([], "Go", retire_rules=["Never push to main."])
        return section(
            checkpoint_of(session.compact(history, budget_tokens=4_000).messages), "Rules pinned by the user"
        )

    assert "Never push to main." in shell.pageout("pin", "Never push to main.").stdout
    assert pinned("here", shell.project).strip() == "- Never push to main."
    assert pinned("there", tmp_path / "other") == ""
    shell.pageout("unpin", "1")
    assert pinned("here", shell.project) == ""


def test_config_changes_a_setting_and_keeps_the_users_comments(shell, own_store, history):
    own_store.mkdir()
    (own_store / "config.toml").write_bytes(b"\xef\xbb\xbf# mine\r\nbudget_tokens = 3000\r\n")
    shell.pageout("config", "trigger_tokens", "9000")
    assert "# mine" in (own_store / "config.toml").read_text()
    assert Session().compact(history).tokens_after <= 3_000
    assert shell.pageout("config", "trigger_tokens", "--unset").stdout == "96000\n"


def test_replay_counts_what_would_be_saved_at_the_prices_set(shell):
    arguments = "replay", str(SAMPLE), "--trigger", "14000", "--budget", "7000", "--json"
    saved = as_json(shell.pageout(*arguments))
    assert saved["calls"] == 80
    assert saved["pageout"]["peak"] <= 14_000 < 180_000 < saved["never"]["peak"]
    assert saved["pageout"]["bill"] < saved["never"]["bill"] < saved["never"]["sent"] / 5
    shell.env |= {"PAGEOUT_CACHE_READ_PRICE": "1", "PAGEOUT_CACHE_WRITE_PRICE": "1"}
    uncached = as_json(shell.pageout(*arguments))
    assert all(uncached[policy]["bill"] == saved[policy]["sent"] for policy in ("never", "pageout"))
    assert as_json(shell.pageout("sessions", "--all", "--json")) == []


def test_the_quick_start_finds_a_dropped_fact_again(shell):
    shown = shell.run([sys.executable, str(Path(SAMPLE).parents[1] / "examples" / "quickstart.py")]).stdout
    assert "It is no longer in the context" in shown
    assert "listens on port 6439" in shown


def test_importing_a_compacted_history_continues_its_session(shell, compacted, history):
    more = step("Bash", {"command": "ls"}, "a b")
    shell.pageout("import", "-", "--session", "work", stdin=json.dumps(compacted + more))
    assert Session("work").export() == history + more
