"""The commands and the program in docs/service.md work as they are written, but for their ports."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.claude_code import ClaudeCode
from support.otlp import Receiver
from support.postgres import Postgres, free_port
from support.real_hosts import host_command
from support.scripted_api import ScriptedApi

pytestmark = pytest.mark.host

PAGE = (Path(__file__).parents[3] / "docs" / "service.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_an_operator_can_follow_the_page(tmp_path):
    _install, database, token, serve, connect_claude_code = blocks("sh")
    [program] = blocks("python")
    [telemetry] = re.findall(r"^    (export OTEL.*)", PAGE, re.MULTILINE)
    lines = [
        # The test's PostgreSQL lets its superuser in from any account.
        'sudo() { shift 2; "$@"; }',
        f'pageout() {{ exec {shlex.quote(sys.executable)} -m pageout "$@"; }}',
        f'claude() {{ {shlex.join(host_command("claude-code"))} "$@"; }}',
        "trap 'kill $!; wait $!' EXIT",
        database,
        token,
        telemetry,
        serve,
        shlex.join([sys.executable, "-c", program]),
        connect_claude_code,
    ]
    with Postgres() as postgres, Receiver() as receiver, ScriptedApi() as api:
        postgres.as_superuser("drop role pageout")
        shell = ClaudeCode(tmp_path, api)
        shell.pageout("uninstall", "claude-code")
        shell.env |= {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGUSER": "postgres"}
        script = os.linesep.join(lines).replace(":8750", f":{free_port()}").replace(":5432", f":{postgres.port}")
        printed = shell.run(["bash", "-e", "-c", script.replace("http://127.0.0.1:4318", receiver.url)]).stdout
        assert postgres.as_superuser("select tenant from pageout.sessions", "pageout") == [("acme",)]

    assert '{"status":"ok"}' in printed
    assert "The replica is on port 6439." in printed
    assert re.search(r"pageout: .* Connected", printed)
    assert receiver.counts("pageout.searches") == {None: 1}
    log = list(map(json.loads, (shell.project / "pageout.log").read_text().splitlines()))
    [logged] = [line for line in log if line.get("tool") == "compact"]
    [shown] = map(json.loads, blocks("json"))
    del logged["trace_id"]
    assert logged | {"time": shown["time"], "ms": shown["ms"]} == shown
