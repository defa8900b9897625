"""Failures leave a trace in the error log, and the trace never holds what the failing code was given."""

import errno
import json
import logging
import sys
import time

import pytest

from pageout import BadInput, Session
from pageout.error_log import log_error, read_errors
from support.stdio import Server, ToolFailed

MARKER = "zebra_7731"
FILE_BYTES = 64 * 1024


def logged(store):
    """The log's lines, after checking that the marker is in none of them."""
    text = (store / "errors.log").read_text()
    assert MARKER not in text
    return [json.loads(line) for line in text.splitlines()]


def fail_a_hook(user):
    payload = {"source": "compact", "session_id": MARKER, "transcript_path": f"/gone/{MARKER}"}
    return user.pageout("hook", "codex", "SessionStart", stdin=json.dumps(payload))


def pageout_with_crash(target):
    """The real command, in which one function raises an error that quotes the marker."""
    script = (
        "from unittest.mock import patch\n"
        "from pageout.__main__ import main\n"
        f"with patch({target!r}, side_effect=RuntimeError({MARKER!r})):\n"
        "    main()"
    )
    return [sys.executable, "-c", script]


def test_a_failed_hook_is_logged_without_its_input(user):
    assert MARKER in json.loads(fail_a_hook(user).stdout)["systemMessage"]
    [error] = logged(user.store)
    assert (error["door"], error["host"], error["event"]) == ("hook", "codex", "SessionStart")
    assert errno.ENOENT in [cause["errno"] for cause in error["causes"]]
    assert "pageout.hosts.codex" in str(error["causes"][0]["frames"])
    assert [path for path in (user.store, *user.store.glob("errors.*")) if path.stat().st_mode & 0o077] == []


def test_a_hook_with_unreadable_input_logs_to_the_store_that_it_was_given(user):
    user.pageout("hook", "gemini", "BeforeTool", "--home", str(user.home / "moved"), stdin=MARKER)
    [error] = logged(user.home / "moved")
    assert [cause["type"] for cause in error["causes"][:2]] == ["BadInput", "JSONDecodeError"]
    assert not user.store.exists()


def test_a_hook_that_succeeds_does_not_load_the_error_log(user):
    command = [sys.executable, "-X", "importtime", "-m", "pageout", "hook", "codex", "SessionStart"]
    assert "pageout.error_log" not in user.run(command, stdin='{"session_id": "s"}').stderr
    assert "pageout.error_log" in user.run(command, stdin="[]").stderr


@pytest.mark.parametrize("obstacle", ["store is a file", "log is a folder", "disk is full"])
def test_a_log_that_cannot_be_written_adds_nothing_to_a_hooks_output(user, obstacle):
    if obstacle == "store is a file":
        user.store.write_text("not a folder")
    elif obstacle == "log is a folder":
        (user.store / "errors.log").mkdir(parents=True)
    limit = "ulimit -f 0; " if obstacle == "disk is full" else ""
    hook = [sys.executable, "-B", "-m", "pageout", "hook", "codex", "SessionStart"]
    done = user.run(["sh", "-c", f'{limit}exec "$@"', "sh", *hook], stdin="[]")
    assert list(json.loads(done.stdout)) == ["systemMessage"]
    assert done.stderr.splitlines() == ['''pageout: "the hook's input is not a JSON object"''']
    assert read_errors(user.store) == []


def test_failed_mcp_calls_are_logged_without_their_arguments(own_store):
    with Server(own_store, client=MARKER) as server:
        with pytest.raises(ToolFailed, match=MARKER):
            server.call("transcript_search", session=MARKER, ref=MARKER)
        with pytest.raises(ToolFailed, match=MARKER):
            server.call(MARKER)
        with pytest.raises(ToolFailed):
            server.request("prompts/get", {"name": MARKER})
    errors = logged(own_store)
    assert [error["event"] for error in errors] == ["transcript_search", "tools/call", "prompts/get"]
    assert {(error["door"], error["host"]) for error in errors} == {("mcp", "")}


def test_a_crashed_mcp_call_is_logged_and_the_server_carries_on(own_store):
    command = [*pageout_with_crash("pageout.session.Session.checkpoint_write"), "serve", "--host", "cursor"]
    with Server(own_store, command) as server:
        with pytest.raises(ToolFailed):
            server.call("checkpoint_write", session="s", completed=[MARKER], next_action="Two")
        assert server.text("checkpoint_read")
    [error] = logged(own_store)
    assert (error["host"], error["event"], error["causes"][0]["type"]) == ("cursor", "checkpoint_write", "RuntimeError")


def test_failed_background_work_is_logged(own_store):
    with Server(own_store, [*pageout_with_crash("pageout.mcp.server.warm_up"), "serve"]):
        give_up = time.monotonic() + 60
        while not read_errors(own_store) and time.monotonic() < give_up:
            time.sleep(0.05)
    [error] = logged(own_store)
    assert (error["door"], error["event"]) == ("background", "warm-up")


def test_a_crashed_command_is_logged_and_a_refused_one_is_not(user):
    assert user.pageout("show", MARKER, check=False).returncode == 1
    assert user.pageout("show", "--no-such-option", check=False).returncode == 2
    done = user.run([*pageout_with_crash("pageout.cli.setup.plan_for"), "install", "cursor"], check=False)
    assert done.returncode == 1
    assert "Traceback" in done.stderr
    [error] = logged(user.store)
    assert (error["door"], error["event"], error["causes"][0]["type"]) == ("command", "install", "RuntimeError")


def test_rotation_bounds_the_size_and_loses_none_of_the_newest_errors_of_several_processes(user):
    script = (
        "import sys, time\n"
        "from pageout.error_log import log_error\n"
        "for number in range(500):\n"
        "    log_error(ValueError(), 'hook', str(number), sys.argv[1])\n"
        "    time.sleep(0.002)"
    )
    writers = [user.start([sys.executable, "-c", script, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    files = sorted(user.store.glob("errors.log*"))
    assert [path.name for path in files] == ["errors.log", "errors.log.1"]
    for path in files:
        assert path.stat().st_size <= FILE_BYTES
        assert not path.stat().st_mode & 0o077
    assert files[1].stat().st_size > FILE_BYTES - 1000
    errors = read_errors(user.store)
    assert len(errors) == sum(len(path.read_bytes().splitlines()) for path in files) < 1500
    for name in "abc":
        numbers = [int(error.event) for error in errors if error.host == name]
        assert numbers == list(range(500 - len(numbers), 500))


def test_a_damaged_line_is_passed_over(own_store):
    own_store.mkdir()
    (own_store / "errors.log").write_bytes(b'\xff\n[]\n{"causes": 1}\n{"time": "20\n')
    log_error(ValueError(), "hook", "Stop")
    assert [error.event for error in read_errors(own_store)] == ["Stop"]


def test_doctor_shows_the_last_errors_and_keeps_its_exit_code(user):
    user.pageout("install", "gemini")
    fail_a_hook(user)
    # The host's settings still name the store, though this shell no longer does.
    del user.env["PAGEOUT_HOME"]
    shown = user.pageout("doctor").stdout
    assert "hook SessionStart (codex)" in shown
    assert "FileNotFoundError (No such file or directory) at pageout." in shown
    assert json.loads(user.pageout("doctor", "--json").stdout)["errors"] == logged(user.store)
    assert "SessionStart" not in user.pageout("doctor", "gemini").stdout


def test_doctor_shows_only_the_newest_five(shell):
    for number in range(7):
        log_error(ValueError(), "command", str(number))
    errors = json.loads(shell.pageout("doctor", "--json", check=False).stdout)["errors"]
    assert [error["event"] for error in errors] == ["2", "3", "4", "5", "6"]


def test_the_python_api_logs_nothing_and_adds_no_handler(own_store):
    handlers = list(logging.root.handlers)
    with pytest.raises(BadInput):
        Session("work").read(MARKER)
    assert logging.root.handlers == handlers
    assert logging.getLogger("pageout").handlers == []
    assert read_errors(own_store) == []


def test_background_work_that_the_end_of_input_cuts_short_is_no_error(user):
    script = """
import threading
from pageout.mcp import server

stopped, started = threading.Event(), threading.Event()

def warm_up():
    global worker
    worker = threading.current_thread()
    started.set()
    stopped.wait()
    raise RuntimeError("cannot schedule new futures after interpreter shutdown")

server.warm_up = warm_up
server.serve()
stopped.set()
started.wait()
worker.join()
"""
    done = user.run([sys.executable, "-c", script])
    assert (read_errors(user.store), done.stderr) == ([], "")
