"""The commands that show what is stored."""

import subprocess
import sys

from pageout import Session
from support.histories import checkpoint_of, step, user
from support.real_hosts import as_json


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


def test_a_search_that_misses_says_how_to_reach_what_is_in_no_project(shell):
    (shell.project / ".git").mkdir(exist_ok=True)
    Session("chat").compact([user("the replica port")])
    assert "--all" in shell.pageout("search", "replica", check=False).stderr
    assert "--all" not in shell.pageout("search", "walrus", "--all", check=False).stderr
