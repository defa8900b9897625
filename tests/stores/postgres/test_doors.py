"""The settings `store` and `tenant` hold for every door, and no door shows the password."""

import json
import sys

import pytest

from pageout import BadInput, Pageout, Session
from support import host_logs as logs
from support.histories import stored_bytes, user
from support.postgres import PASSWORD, STORES, url_of
from support.real_hosts import as_json
from support.stdio import Server

SESSION = "3f2a9c1e-0000-4000-8000-000000000001"
FACT = "The replica port is 6439."


def claude_log(shell):
    path = shell.home / ".claude" / "projects" / "app" / f"{SESSION}.jsonl"
    row = {"type": "user", "uuid": "u1", "parentUuid": None, "cwd": str(shell.project)}
    return logs.append(path, {**row, "message": user(FACT)})


def test_the_server_and_the_commands_use_the_database(url, shell, own_store, history):
    shell.env["PAGEOUT_STORE"] = url
    with Server(own_store, env={"PAGEOUT_STORE": url}) as server:
        assert server.compact(history, session="work", budget_tokens=4_000)["status"] == "compacted"
        assert "6439" in server.text("transcript_search", session="work", query="replica")
    shell.pageout("import", str(claude_log(shell)))

    assert as_json(shell.pageout("export", "work"))["messages"] == Session("work").export() == history
    assert Session(SESSION).export() == [user(FACT)]
    assert as_json(shell.pageout("status", "--all", "--json"))["sessions"] == 2
    assert as_json(shell.pageout("doctor", "claude-code", "--json", check=False))["store"] == []
    shell.pageout("forget", "work", "--yes")
    assert as_json(shell.pageout("gc", "--older-than", "0", "--json"))["removed"] == [SESSION]
    assert not (own_store / "transcripts").exists()


def test_previews_and_replays_store_nothing(url, shell, tmp_path, history):
    shell.env |= {"PAGEOUT_STORE": url, "PAGEOUT_TENANT": "acme"}
    file = logs.save(tmp_path / "history.json", history)
    shell.pageout("preview", str(file), "--budget", "4000")
    shell.pageout("replay", str(file), "--trigger", "8000", "--budget", "4000")
    assert Session().sessions() == Session(tenant="acme").sessions() == []


def test_an_installed_host_uses_the_database_and_never_gets_the_password(url, shell, own_store):
    shell.env |= {"PAGEOUT_STORE": url, "PAGEOUT_TENANT": "acme"}
    shell.pageout("install", "claude-code", "--dry-run")
    assert not (own_store / "config.toml").exists()
    assert PASSWORD not in shell.pageout("install", "claude-code").stdout
    assert PASSWORD.encode() not in stored_bytes(shell.home)
    assert (own_store / "config.toml").stat().st_mode & 0o777 == 0o600

    del shell.env["PAGEOUT_STORE"], shell.env["PAGEOUT_TENANT"]
    log = claude_log(shell)
    payload = {"session_id": SESSION, "transcript_path": str(log), "cwd": str(shell.project)}
    assert as_json(shell.pageout("hook", "claude-code", "archive", stdin=json.dumps(payload))) == {}
    assert Session(SESSION, tenant="acme").export() == [user(FACT)]
    assert not (own_store / "transcripts").exists()


@pytest.mark.parametrize("is_up", [True, False])
def test_nothing_shows_or_logs_the_password(postgres, url, shell, own_store, is_up):
    shell.env["PAGEOUT_STORE"] = f"{url}?password={PASSWORD}"
    if not is_up:
        postgres.stop()
    payload = json.dumps({"session_id": SESSION, "transcript_path": str(claude_log(shell))})
    for command in ["config", "config --json", "config store", "status", "hook claude-code archive", "doctor --json"]:
        done = shell.pageout(*command.split(), stdin=payload, check=False)
        assert PASSWORD not in done.stdout + done.stderr
        assert "Traceback" not in done.stderr
    assert bool(as_json(done)["store"]) != is_up
    assert PASSWORD.encode() not in stored_bytes(own_store)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1:1/db", "store must be"),
        ("host=127.0.0.1 port=1 password=hunter2", "store must be"),
        ("postgresql://me:a@hunter2@127.0.0.1:1/db", "%40"),
        ("postgresql://me:hunter2/a@127.0.0.1:1/db", "%2F"),
        ("postgresql://127.0.0.1:1?password=a@hunter2", "%40"),
        ("postgresql://me:hunter2%zz@127.0.0.1:1/db", "not a valid URL"),
        ("postgresql://me@127.0.0.1:1/db?pasword=hunter2", "not a valid URL"),
    ],
)
def test_a_bad_url_is_refused_without_being_shown(monkeypatch, bad, cause):
    monkeypatch.setenv("PAGEOUT_STORE", bad)
    with pytest.raises(BadInput, match=cause) as raised:
        Session()
    assert "hunter2" not in str(raised.value)


def test_without_the_extra_the_local_store_works_and_a_url_names_the_extra(shell, history):
    without = [
        sys.executable,
        "-c",
        "import sys; sys.modules['psycopg'] = None; import pageout.__main__ as m; m.main()",
    ]
    payload = json.dumps({"session_id": SESSION, "transcript_path": str(claude_log(shell))})
    assert as_json(shell.run([*without, "hook", "claude-code", "archive"], stdin=payload)) == {}
    assert Session(SESSION).exists()
    shell.env["PAGEOUT_STORE"] = "postgresql://127.0.0.1:1/db"
    assert "pip install 'pageout[postgres]'" in shell.run([*without, "sessions"], check=False).stderr


@pytest.fixture(params=STORES)
def either_store(request, monkeypatch):
    monkeypatch.setenv("PAGEOUT_STORE", url_of(request))


def test_the_setting_or_the_argument_picks_the_tenant(either_store, monkeypatch):
    Session("work").compact([user("own")])
    Pageout("work", tenant="acme").fit([user("acme's")])
    assert Session("work").export() == [user("own")]
    monkeypatch.setenv("PAGEOUT_TENANT", "acme")
    assert Session("work").export() == [user("acme's")]
    assert not Session("work", tenant="other").exists()
    for nameless in ("", 0):
        with pytest.raises(BadInput, match="tenant's name"):
            Session(tenant=nameless)
