import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pageout import Session
from support.histories import step
from support.host_logs import (
    ASK,
    EXPECTED,
    OPENCODE_MESSAGES,
    SAMPLES,
    append,
    as_lines,
    chat,
    chat_message,
    codex_header,
    codex_says,
    opencode_store,
    save,
    write_sample,
)
from support.real_hosts import Sandbox


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path / "box")


def imported(box, *arguments, **options):
    done = box.pageout("import", "--json", *map(str, arguments), check=False, **options)
    return done.returncode, json.loads(done.stdout)


def test_a_file_is_imported_under_a_name_once_and_can_be_exported(box):
    write_sample(box.project, "anthropic.json")
    runs = [box.pageout("import", "anthropic.json", "--session", "mine") for _ in range(2)]
    assert [(run.stdout, run.stderr) for run in runs] == [
        ("mine: 4 new entries.\n", ""),
        ("mine: 0 new entries.\n", ""),
    ]
    assert json.loads(box.pageout("export", "mine", "--format", "anthropic").stdout) == {
        "messages": SAMPLES["anthropic.json"]
    }


def test_bad_files_are_named_and_do_not_stop_the_rest(box):
    (box.project / "cut.json").write_text('[{"role": "us')
    (box.project / "folder").mkdir()
    with write_sample(box.project, "pi.jsonl").open("a") as file:
        file.write("garbage\n")
    done = box.pageout("import", "missing", "cut.json", "folder", "pi.jsonl", check=False)
    assert (done.returncode, done.stdout) == (1, "pi-1: 5 new entries, 1 unreadable line skipped.\n")
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["missing", "cut.json", "folder"]


def test_standard_input_needs_a_name_only_when_the_log_has_none(box):
    assert imported(box, "-", stdin=as_lines(SAMPLES["codex.jsonl"]).decode())[1]["sessions"] == [
        {"session": "thread-1", "host": "codex", "file": "-", "added": 5, "unreadable": 0}
    ]
    messages = json.dumps(SAMPLES["anthropic.json"])
    status, result = imported(box, "-", stdin=messages)
    assert status == 1 and "--session" in result["failures"][0]["error"]
    assert imported(box, "-", "--session", "piped", stdin=messages)[1]["sessions"][0]["added"] == len(EXPECTED)


def test_a_hosts_name_takes_in_its_logs_and_passes_over_empty_ones(box):
    append(box.home / ".codex/sessions/2026/01/02/rollout-t-thread-1.jsonl", *SAMPLES["codex.jsonl"])
    append(box.home / ".gemini/tmp/app/chats/session-t-1.jsonl", *SAMPLES["gemini.jsonl"])
    append(box.home / ".pi/agent/sessions/--app--/1.jsonl", *SAMPLES["pi.jsonl"])
    empty = append(box.home / ".pi/agent/sessions/--app--/2.jsonl")
    (data := box.home / ".local/share/opencode").mkdir(parents=True)
    opencode_store(data / "opencode.db", {"ses_1": OPENCODE_MESSAGES})
    status, result = imported(box, "codex", "gemini", "pi", "opencode")
    assert {one["session"]: one["added"] for one in result["sessions"]} == dict.fromkeys(
        ["thread-1", "gemini-1", "pi-1", "ses_1"], 5
    )
    assert (status, result["skipped"]) == (0, [str(empty)])


def test_a_host_with_no_logs_is_an_error(box):
    status, result = imported(box, "claude-desktop")
    assert status == 1 and "data export" in result["failures"][0]["error"]


def test_one_name_is_never_given_to_several_conversations(box):
    save(box.project / "chats", [chat(name, chat_message("1", "human", ASK)) for name in "ab"])
    assert box.pageout("import", "chats", "chats", "--session", "s", check=False).returncode == 2
    status, result = imported(box, "chats", "--session", "s")
    assert (status, result["sessions"]) == (1, [])
    assert [one["session"] for one in imported(box, "chats")[1]["sessions"]] == ["a", "b"]


def test_two_files_of_one_name_do_not_share_a_session(box):
    for folder in "ab":
        append(box.project / folder / "run.jsonl", {"role": "user", "content": folder})
    status, result = imported(box, "a/run.jsonl", "b/run.jsonl")
    assert (status, len(result["sessions"])) == (1, 1)
    assert "--session" in result["failures"][0]["error"]


def test_a_name_from_a_file_cannot_steer_the_terminal(box):
    append(box.project / "log", codex_header("\x1b]0;title\x07"), codex_says("user", "Hi"))
    done = box.pageout("import", "log", check=False)
    assert "\x1b" not in done.stdout + done.stderr and "Traceback" not in done.stderr


def test_a_terminal_shows_progress(box):
    terminal, device = pytest.importorskip("pty").openpty()
    box.env["TERM"] = "xterm"
    command = [sys.executable, "-m", "pageout", "import", str(write_sample(box.project, "pi.jsonl"))]
    with box.start(command, stdout=device, stderr=device) as process:
        assert process.wait() == 0
    assert b"Importing" in os.read(terminal, 65_536)
    os.close(device)
    os.close(terminal)


def test_importing_a_compacted_history_continues_its_session(shell, compacted, history):
    more = step("Bash", {"command": "ls"}, "a b")
    shell.pageout("import", "-", "--session", "work", stdin=json.dumps(compacted + more))
    assert Session("work").export() == history + more


@pytest.fixture
def large_logs(box):
    """Enough to be imported by several processes."""
    paths = []
    for number in range(6):
        turns = [codex_says("user", f"turn{number}x{turn} " + "pad " * 1_000) for turn in range(400)]
        paths.append(append(box.project / f"{number}.jsonl", codex_header(f"thread-{number}"), *turns))
    return paths


def test_a_large_import_keeps_the_order_of_files_and_names_those_that_fail(box, large_logs):
    plain = [append(box.project / folder / "run.jsonl", {"role": "user", "content": folder}) for folder in "ab"]
    in_doubt = save(box.project / "doubt.json", [{"role": "assistant", "content": [{"type": "toolRequest"}]}])
    piped = as_lines([codex_header("piped"), codex_says("user", "Hi")]).decode()
    status, result = imported(box, *large_logs, large_logs[-1], *plain, "-", in_doubt, stdin=piped)
    assert [(one["session"], one["added"]) for one in result["sessions"]] == [
        *[(f"thread-{number}", 400) for number in range(6)],
        ("thread-5", 0),
        ("run", 1),
        ("piped", 1),
    ]
    assert (status, [one["file"] for one in result["failures"]]) == (1, [str(plain[1]), str(in_doubt)])


def test_a_killed_import_leaves_no_process_and_the_next_one_completes_it(box, large_logs):
    command = [sys.executable, "-m", "pageout", "import", *map(str, large_logs)]
    with box.start(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(Path(box.env["PAGEOUT_HOME"]).glob("*/*.jsonl")):
            time.sleep(0.01)
        process.kill()
        # The workers share this pipe, so it ends only when they all have.
        process.communicate(timeout=30)
    assert imported(box, *large_logs)[0] == 0
    listed = json.loads(box.pageout("sessions", "--all", "--json").stdout)
    assert [one["entries"] for one in listed] == [400] * 6
    assert "po:thread-3:400" in box.pageout("search", "turn3x399", "--all").stdout
