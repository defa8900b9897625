"""In the real hosts, a session that never compacted is found afterwards, and another host resumes it at its end."""

import os
import signal
import subprocess
import threading

import pytest

from pageout import Session
from support import claude_code
from support.gemini_route import GEMINI_ROUTES
from support.opencode_family import Kilo, OpenCode1, OpenCode2
from support.other_hosts import Codex, Gemini
from support.pi import Pi
from support.real_hosts import TIMEOUT, wait_for
from support.responses_route import RESPONSES_ROUTES
from support.scripted_api import Reply, ScriptedApi
from support.worktrees import add_worktree, git

pytestmark = pytest.mark.host

CAUSE = "The invoices doubled because the retry reused a stale idempotency key."
LAST_WORD = "Rolled back to release 41. The migration must not be run again."


def stories(box):
    """Read without a command, since commands sweep."""
    store = Session(home=box.store)
    return " ".join(store.other(info.name).checkpoint_read() for info in store.sessions())


def test_claude_code_recalls_a_sibling_worktrees_session_and_codex_resumes_it(tmp_path):
    with ScriptedApi() as api:
        claude = claude_code.ClaudeCode(tmp_path / "Zoë's café", api)
        first, second = add_worktree(claude, "first"), add_worktree(claude, "second")
        main, claude.project = claude.project, first
        with claude.window() as window:
            yesterday = window.say("Migrate billing.", CAUSE).session
            window.say("Stop, roll back.", LAST_WORD)
        claude.project = second
        git(claude, "worktree", "remove", first, cwd=main)
        question = claude_code.pageout("transcript_search", query="Why were invoices doubled?", scope="project")
        found = claude_code.last_result(claude.say("What caused the billing bug?", question, "A stale key.").last)
    assert CAUSE in found
    assert yesterday in found

    with ScriptedApi(routes=RESPONSES_ROUTES) as api:
        codex = Codex(tmp_path, api).install()
        _, listed, resumed = codex.say(
            "Resume the migration.",
            Reply(calls=[codex.tool("checkpoint_read")]),
            Reply(calls=[codex.tool("checkpoint_read", session=yesterday[:8])]),
            "Done.",
        )
    assert f"{yesterday}: Migrate billing." in codex.last_result(listed)
    story = codex.last_result(resumed)
    assert story.index(CAUSE) < story.index("Stop, roll back.") < story.index(LAST_WORD)


def test_claude_codes_hooks_alone_archive_each_turn_and_the_end(tmp_path):
    with ScriptedApi() as api:
        claude = claude_code.ClaudeCode(tmp_path, api)
        (claude.store / "sweep.json").unlink()
        with claude.window() as window:
            window.say("Migrate billing.", CAUSE)
            wait_for(lambda: "Migrate billing." in stories(claude))
            window.say("Stop, roll back.", LAST_WORD)
    assert LAST_WORD in stories(claude)


@pytest.mark.parametrize(("host", "routes"), [(Codex, RESPONSES_ROUTES), (Gemini, GEMINI_ROUTES)])
def test_the_hook_alone_archives_a_session(tmp_path, host, routes):
    with ScriptedApi(routes=routes) as api:
        box = host(tmp_path, api).install()
        if host is Codex:
            box.trust_hooks()
        (box.store / "sweep.json").unlink()
        box.say("Migrate billing.", CAUSE)
    wait_for(lambda: CAUSE in stories(box))


def is_logged(box, text):
    logs = [path for pattern in ("*.jsonl", "*.db", "*.db-wal") for path in box.home.rglob(pattern)]
    return any(text in path.read_bytes() for path in logs if path.name != "history.jsonl")


@pytest.mark.parametrize(
    ("host", "routes", "arguments"),
    [
        (claude_code.ClaudeCode, None, ["-p"]),
        (Codex, RESPONSES_ROUTES, ["exec", "--skip-git-repo-check"]),
        (Gemini, GEMINI_ROUTES, ["-m", "gemini-2.5-pro", "-p"]),
        (OpenCode1, None, ["run", "--title", "scripted"]),
        (OpenCode2, None, ["run", "--standalone", "--title", "scripted"]),
        (Kilo, None, ["run", "--title", "scripted"]),
        (Pi, None, ["-p"]),
    ],
    ids=["claude-code", "codex", "gemini", "opencode", "opencode-2", "kilo", "pi"],
)
def test_a_host_that_is_killed_in_mid_turn_is_swept(tmp_path, host, routes, arguments):
    killed = threading.Event()
    with ScriptedApi([lambda request: f"Too late: {killed.wait(TIMEOUT)}"], routes=routes) as api:
        box = host(tmp_path, api)
        command = box.command[:1]
        if host is not claude_code.ClaudeCode:
            command = box.command
            box.pageout("install", box.name)
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        with box.start([*command, *arguments, "Migrate billing."], start_new_session=True, **quiet) as process:
            try:
                wait_for(lambda: api.turns and is_logged(box, b"Migrate billing."))
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                killed.set()
    box.pageout("archive")
    assert "Migrate billing." in box.pageout("search", "billing").stdout


def test_pi_archives_a_session_by_itself(tmp_path):
    with ScriptedApi() as api:
        pi = Pi(tmp_path, api).install()
        (pi.store / "sweep.json").unlink()
        pi.say("Migrate billing.", CAUSE)
    assert CAUSE in stories(pi)
