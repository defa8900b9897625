"""Sessions that never compact are archived by a hook, or by the sweep if their host was killed."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing

import pytest

from pageout import Session
from support import host_logs as logs
from support.histories import stored_bytes
from support.real_hosts import TIMEOUT, Sandbox, as_json
from support.stdio import Server

ONE, TWO = "3f2a9c1e-0000-4000-8000-000000000001", "7b1d44aa-0000-4000-8000-000000000002"
FACT = "The replica port is 6439."


def claude_log(box, session, text, project):
    path = box.home / ".claude" / "projects" / "app" / f"{session}.jsonl"
    row = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": None, "cwd": str(project)}
    return logs.append(path, {**row, "message": {"role": "user", "content": text}})


def codex_log(box, session, text, project):
    path = box.home / ".codex" / "sessions" / f"rollout-2027-{session}.jsonl"
    return logs.append(path, logs.codex_header(session, cwd=str(project)), logs.codex_says("assistant", text))


def gemini_log(box, session, text, project):
    folder = box.home / ".gemini" / "tmp" / "app"
    path = folder / "chats" / f"session-2027-{session[:8]}.jsonl"
    logs.append(path, {**logs.GEMINI_HEADER, "sessionId": session}, logs.gemini_user("u1", text))
    (folder / ".project_root").write_text(str(project))
    return path


WRITERS = {"claude-code": claude_log, "codex": codex_log, "gemini": gemini_log}


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


def log(box, session=ONE, text=FACT, host="claude-code", project=None):
    return WRITERS[host](box, session, text, project or box.project)


def hook(box, path, host="claude-code"):
    assert box.pageout("hook", host, "archive", stdin=json.dumps({"transcript_path": str(path)})).stdout == "{}\n"


def archived(box):
    """Read without a command, since commands sweep."""
    return sorted(info.name for info in Session(home=box.store).sessions() if info.entry_count)


def wait_until_archived(box, names):
    deadline = time.monotonic() + TIMEOUT
    while archived(box) != names:
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("host", WRITERS)
def test_a_hook_archives_a_session_that_never_compacted(box, host):
    hook(box, log(box, host=host), host)
    assert FACT in box.pageout("search", "replica").stdout


def test_a_session_that_left_no_log_is_no_failure(box):
    hook(box, box.home / "missing.jsonl")
    assert archived(box) == []


@pytest.mark.parametrize("host", WRITERS)
def test_the_sweep_takes_a_killed_hosts_session_and_leaves_the_past(box, host):
    log(box, TWO, "Said before.", host)
    told = box.pageout("install", host).stdout
    assert all(words in told for words in ("archived to its end", "archive off --all", f"pageout import {host}"))
    log(box, host=host)
    box.pageout("install", host)
    assert as_json(box.pageout("archive", "--json"))["added"] == 1
    assert archived(box) == [ONE]


@pytest.mark.parametrize("host", ["opencode", "kilo"])
def test_of_a_database_the_sweep_takes_only_the_sessions_that_went_on(box, host):
    path = box.home / ".local" / "share" / host / f"{host}.db"
    path.parent.mkdir(parents=True)
    sessions = {name: [logs.opencode_message(f"{name}-1", "user", FACT)] for name in ("ses_old", "ses_new")}
    logs.opencode_store(path, sessions)
    box.pageout("install", host)
    with closing(sqlite3.connect(path)) as database, database:
        for table in ("message", "part"):
            database.execute(f"alter table {table} add column time_updated default 1")
        database.execute("update part set time_updated = ? where message_id = 'ses_new-1'", [time.time() * 1000])
    box.pageout("archive")
    assert archived(box) == ["ses_new"]


def test_install_says_when_the_store_cannot_be_written(box):
    box.break_store()
    assert "nothing is archived" in box.pageout("install", "codex").stderr


def test_only_installed_hosts_are_swept(box):
    box.pageout("install", "codex", "--dry-run")
    box.pageout("install", "gemini")
    box.pageout("uninstall", "gemini")
    box.pageout("install", "claude-code")
    log(box, TWO, host="codex")
    log(box, TWO, host="gemini")
    log(box)
    box.pageout("archive")
    assert archived(box) == [ONE]


def test_a_server_sweeps_when_it_starts_and_when_its_host_goes(box):
    box.pageout("install", "claude-code")
    log(box)
    with Server(box.store, env=box.env) as server:
        wait_until_archived(box, [ONE])
        log(box, TWO)
        server.process.stdin.close()
        server.process.stdin = None
        wait_until_archived(box, [ONE, TWO])


@pytest.mark.parametrize("removal", [("forget", ONE), ("gc", "--older-than", "0")])
def test_the_sweep_brings_back_nothing_that_was_removed(box, removal):
    box.pageout("install", "claude-code")
    hook(box, log(box))
    box.pageout(*removal)
    box.pageout("archive")
    assert archived(box) == []


@pytest.mark.parametrize(("flags", "left"), [([], [TWO]), (["--all"], [])])
def test_what_is_said_while_archiving_is_off_stays_out(box, flags, left):
    box.pageout("install", "claude-code")
    assert "off" in box.pageout("archive", "off", *flags).stdout
    hook(box, log(box, project=box.project / "src"))
    hook(box, log(box, TWO, project=box.home / "other"))
    assert archived(box) == left
    box.pageout("archive", "on", *flags)
    box.pageout("archive")
    assert archived(box) == left
    log(box, text="Said afterwards.")
    box.pageout("archive")
    assert ONE in archived(box)


def test_a_session_that_was_never_swept_can_be_forgotten(box):
    box.pageout("install", "claude-code")
    log(box)
    box.pageout("forget", ONE)
    log(box, text="Said afterwards.")
    box.pageout("archive")
    assert FACT.encode() not in stored_bytes(box.store)


def test_a_session_that_the_store_refuses_keeps_no_other_out(box):
    box.pageout("install", "claude-code")
    hook(box, log(box, TWO))
    [archive] = box.store.glob("transcripts/*.jsonl")
    archive.unlink()
    archive.mkdir()
    log(box)
    assert box.pageout("archive", check=False).returncode == 1
    archive.rmdir()
    assert archived(box) == [ONE]
    box.pageout("archive")
    assert archived(box) == [ONE, TWO]


def test_a_folder_to_leave_out_must_be_a_full_path(box):
    assert "full paths" in box.pageout("config", "auto_archive_except", "app", check=False).stderr


def test_a_log_that_cannot_be_read_keeps_no_other_out(box):
    box.pageout("install", "claude-code")
    log(box, TWO).write_bytes(b"SQLite format 3\0 and then rubbish" * 100)
    log(box)
    box.pageout("archive")
    assert archived(box) == [ONE]
    assert '"sweep"' in (box.store / "errors.log").read_text()


@pytest.mark.parametrize(("answer", "imported"), [(b"y\n", [ONE]), (b"\n", [])])
def test_at_a_terminal_install_offers_to_import_the_past(box, answer, imported):
    log(box)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [sys.executable, "-m", "pageout", "install", "claude-code"]
    with box.start(command, stdin=terminal, stdout=terminal, stderr=subprocess.DEVNULL) as process:
        assert process.wait(TIMEOUT) == 0
    os.close(keyboard)
    os.close(terminal)
    assert archived(box) == imported
