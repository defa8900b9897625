"""Pageout under a shell: Windows' code pages and PowerShell, and Ctrl-C."""

import json
import shutil
import signal
import subprocess
import sys

import pytest

from pageout.hosts.claude_code import setup as claude_code
from pageout.install.launcher import Launcher, is_pageout_hook
from support.stdio import Server

WORDS = "归档 → Привет"


def test_pipes_carry_any_text_under_a_windows_code_page(shell):
    shell.env["PYTHONIOENCODING"] = "cp1252"
    shell.pageout("pin", "-", stdin=WORDS)
    assert WORDS in shell.pageout("pin").stdout
    assert WORDS in shell.pageout("export", WORDS, check=False).stderr


def test_ctrl_c_ends_the_server_quietly(own_store):
    with Server(own_store, stderr=subprocess.PIPE) as server:
        server.text("checkpoint_read")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(timeout=60) == -signal.SIGINT
        assert server.process.stderr.read() == b""


def test_on_windows_claude_codes_hooks_need_no_shell():
    launcher = Launcher(r"C:\Users\Zoë O'Neil\python.exe", r"D:\$store", "win32")
    for event, [item] in claude_code.hooks(launcher).items():
        [hook] = item["hooks"]
        assert [hook["command"], *hook["args"]] == launcher.hook("claude-code", event)
        assert is_pageout_hook(item)


@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell")
def test_powershell_runs_a_windows_hook_with_its_input_and_arguments(user):
    python = user.home / "it’s $a `python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    store = user.home / "the $store's & (more)"
    line = Launcher(str(python), str(store), "win32").hook_line("gemini", "BeforeTool")
    user.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    powershell = [shutil.which("pwsh"), "-NoProfile", "-NonInteractive", "-Command", line]

    payload = json.dumps({"session_id": "s", "tool_input": {"query": WORDS}}, ensure_ascii=False)
    reply = json.loads(user.run(powershell, stdin=payload).stdout)
    assert reply["hookSpecificOutput"]["tool_input"] == {"query": WORDS, "session": "s"}
    user.run(powershell, stdin="not JSON")
    assert (store / "errors.log").exists()
