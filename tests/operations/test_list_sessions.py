"""Choosing a session by title and date, and resuming it at its end."""

import pytest

from pageout import Session
from support import host_logs as logs
from support.real_hosts import as_json
from support.stdio import SERVE, Server

OLD, NEW, CALLER = (f"{digit * 4}9c1e-0000-4000-8000-000000000001" for digit in "123")


def said(shell, thread, day, *texts):
    path = shell.home / ".codex" / "sessions" / f"rollout-{day}-{thread}.jsonl"
    if not path.exists():
        logs.append(path, logs.codex_header(thread, cwd=str(shell.project)))
    for text in texts:
        logs.append(path, {**logs.codex_says("user", text, origins=["user.text"]), "timestamp": f"{day}T12:00:00"})
    return str(path)


@pytest.fixture(autouse=True)
def imported_newest_first(shell):
    shell.pageout("import", said(shell, NEW, "2026-05-02", "Migrate billing"), said(shell, OLD, "2026-03-01", "Fix CI"))


@pytest.fixture
def desktop(shell, own_store):
    with Server(own_store, cwd=shell.project, env=shell.env) as server:
        yield server


def test_lists_give_titles_and_the_days_of_the_conversations(shell, desktop):
    lines = [f"- {NEW}: Migrate billing (2026-05-02, codex)", f"- {OLD}: Fix CI (2026-03-01, codex)"]
    assert desktop.text("checkpoint_read").splitlines()[-2:] == lines
    listed = as_json(shell.pageout("sessions", "--json"))
    assert [(one["title"], one["day"]) for one in listed] == [
        ("Migrate billing", "2026-05-02"),
        ("Fix CI", "2026-03-01"),
    ]


def test_a_host_that_names_its_caller_is_offered_sessions_without_checkpoints(shell, own_store):
    said(shell, CALLER, "2026-05-03", "Resume the billing work")
    with Server(own_store, [*SERVE, "--host", "codex"], cwd=shell.project, env=shell.env) as server:
        reply = server.request("tools/call", {"name": "checkpoint_read", "_meta": {"threadId": CALLER}})
    offered = reply["content"][0]["text"].partition("Other sessions")[2]
    assert f"- {NEW}: Migrate billing (2026-05-02, codex)" in offered
    assert CALLER not in offered


def test_another_host_resumes_at_the_end_of_the_log(shell, desktop):
    Session(NEW).handoff(10_000)
    said(shell, NEW, "2026-05-02", "Stop, roll back")
    assert "Stop, roll back" in desktop.text("checkpoint_read", session=NEW[:8])
    said(shell, NEW, "2026-05-02", "And tell the team")
    assert "tell the team" in str(desktop.request("prompts/get", {"name": "resume", "arguments": {"session": NEW}}))


@pytest.mark.parametrize("command", [("gc", "--older-than", "0"), ("archive", "off")])
def test_resuming_archives_nothing_that_the_user_keeps_out(shell, desktop, command):
    shell.pageout(*command)
    said(shell, NEW, "2026-05-02", "Stop, roll back")
    assert "roll back" not in desktop.text("checkpoint_read", session=NEW)


def test_a_title_that_was_cut_says_so():
    Session("long").compact([{"role": "user", "content": "Rename the columns. " * 10}])
    info = next(info for info in Session().sessions() if info.name == "long")
    assert info.title == ("Rename the columns. " * 5)[:99] + "…"
