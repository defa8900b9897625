"""`pageout copy-store`."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from pageout import Session
from pageout.archive.records import Pin
from pageout.protocols import Limits, Token
from pageout.settings import load_settings
from pageout.stores import copying, open_database, open_tenants
from pageout.stores.postgres.session import PostgresSession
from support.histories import assistant, busywork, user
from support.real_hosts import as_json

FORMAT_1 = Path(__file__).with_name("format-1")
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 2_000}}
TOKEN = Token("hash", "acme", True, "a label", 5)
LONG_AGO = 1_500_000_000


@pytest.fixture
def target(postgres_url):
    """The settings of the database. Without them, a session is local."""
    return replace(load_settings(), store=postgres_url)


@pytest.fixture
def copy(shell, target):
    def run(*arguments, code=0):
        shell.env["PAGEOUT_STORE"] = target.store
        done = shell.pageout("copy-store", "--json", *arguments, check=False)
        assert done.returncode == code, done.stderr
        return as_json(done)

    return run


def files_of(home):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in home.rglob("*") if path.is_file()}


def all_about(session):
    store = session.store
    stored = [session.pins(), store.forgotten_texts(), store.value("view", "work"), store.value("worktree", "f" * 64)]
    stored += [store.last_read("work"), [(info.name, info.title, info.updated) for info in session.sessions()]]
    return [*stored, session.export(), session.checkpoint_read(), str(session.search("replica", scope="all"))]


def test_all_is_copied_and_the_source_is_left_alone(copy, target, own_store, history):
    for tenant in (None, "acme", "Without a token"):
        session = Session("work", tenant=tenant)
        session.forget_text("heron merger")
        session.compact([user([IMAGE]), assistant(f"For {tenant}."), *history], budget_tokens=4_000)
        session.change_pins([Pin(f"Rule of {tenant}.")])
        session.store.put_value("worktree", "f" * 64, b"/project")
        session.search("replica")
    for archive in own_store.rglob("*.jsonl"):
        os.utime(archive, (LONG_AGO, LONG_AGO))
    tenants = open_tenants(load_settings())
    tenants.add_token(TOKEN)
    tenants.set_limits("acme", Limits(5, 10**9))
    tenants.close()
    before = files_of(own_store)

    assert copy() == {"sessions": 3, "already_there": 0, "tenants": 2, "tokens": 1, "left_out": []}
    assert copy() == {"sessions": 0, "already_there": 3, "tenants": 2, "tokens": 0, "left_out": []}
    assert files_of(own_store) == before
    for tenant in (None, "acme", "Without a token"):
        assert all_about(Session("work", tenant=tenant, settings=target)) == all_about(Session("work", tenant=tenant))
    assert (open_tenants(target).tokens(), open_tenants(target).limits("acme")) == ([TOKEN], Limits(5, 10**9))

    open_tenants(target).revoke_token(TOKEN.hash)
    copy()
    assert open_tenants(target).admit_token(TOKEN.hash, 1) is None


def test_a_store_of_the_first_release_is_copied_into_a_tenant_and_goes_on(copy, target, tmp_path):
    source = shutil.copytree(FORMAT_1 / "store", tmp_path / "released")
    before = files_of(source)
    assert copy(str(source), "--tenant", "acme")["sessions"] == 1
    assert files_of(source) == before

    sent = json.loads((FORMAT_1 / "sent.json").read_bytes())
    session = Session("work", tenant="acme", settings=target)
    assert "completed: Probed the port" in session.checkpoint_read()
    session.compact([*sent["compacted"], assistant("Done.")])
    assert session.export() == [*sent["whole"], assistant("Done.")]
    assert copy(str(source), "--tenant", "acme")["already_there"] == 1
    assert Session(settings=target).sessions() == []


def test_an_interrupted_copy_is_finished_by_the_next(copy, target, own_store, monkeypatch):
    def stop_after_one_batch(session, records):
        append(session, records)
        raise KeyboardInterrupt

    history = [user("Go."), *busywork(300, lines=1)]
    Session("work").compact(history)
    append = PostgresSession.append
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(PostgresSession, "append", stop_after_one_batch)
        copying.copy_store(own_store, open_database(target), None)
    assert 0 < len(Session("work", settings=target).export()) < len(history)
    assert copy()["sessions"] == 1
    assert Session("work", settings=target).export() == history


def test_what_differs_or_was_forgotten_in_the_database_stays_so(copy, target):
    for name in ("same", "differs", "forgotten"):
        Session(name).compact([user(f"Local text of {name}.")])
    Session("differs", settings=target).compact([user("The database's.")])
    Session(settings=target).forget_text("text of forgotten")

    reply = copy(code=1)
    assert sorted(sentence.partition(":")[0] for sentence in reply["left_out"]) == [
        "Session differs",
        "Session forgotten",
    ]
    assert Session("differs", settings=target).export() == [user("The database's.")]
    assert {info.name for info in Session(settings=target).sessions()} == {"same", "differs"}


def test_the_sound_lines_of_a_damaged_archive_are_copied(copy, target, own_store, history):
    Session("work").compact(history)
    (archive,) = own_store.rglob("*.jsonl")
    archive.write_bytes(archive.read_bytes().replace(b"port is 6439", b"port is 0000"))

    assert "damaged lines" in copy(code=1)["left_out"][0]
    assert "healed from these messages: po:3" in Session("work", settings=target).compact(history).line
    assert Session("work", settings=target).export() == history


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({}, "Name the database"),
        ({"PAGEOUT_STORE": "postgresql://127.0.0.1:1/db"}, "There is no store in"),
        ({"PAGEOUT_STORE": "postgresql://127.0.0.1:1/db", "PAGEOUT_TENANT": "acme"}, "Pass --tenant"),
    ],
)
@pytest.mark.slow
def test_a_copy_without_two_ends_is_refused(shell, env, cause):
    shell.env |= env
    assert cause in shell.pageout("copy-store", check=False).stderr
