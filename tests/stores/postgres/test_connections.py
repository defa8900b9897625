"""Pools, locks, restarts and the schema."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pageout import Session, StoreError
from pageout.errors import NewerFormat
from pageout.stores.postgres import database, schema
from support.histories import assistant, user
from support.postgres import PASSWORD, query

HELLO = [user("Hello.")]
LONGER = [*HELLO, assistant("Hi."), user("Go on.")]
HOLD_LOCK = """
import sys
from pageout import Session
def hold(connection):
    with connection.session("work").writing():
        print("held", flush=True)
        sys.stdin.read()
Session().store.run(hold)
"""


def locks(url):
    return query(url, "select objid from pg_locks where locktype = 'advisory'")


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_the_first_call_after_a_restart_works(postgres, url, mode):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: Session(f"s{n}").compact(HELLO), range(8)))
    postgres.restart(mode)
    Session("s0").compact(LONGER)
    assert [Session("s0").export(), Session("s7").export()] == [LONGER, HELLO]


def test_a_database_that_is_down_is_named_without_its_password(postgres, url, history):
    Session("work").compact(HELLO)
    postgres.stop()
    for _ in range(12):
        with pytest.raises(StoreError, match=f"pageout@127.0.0.1:{postgres.port}.*refused") as raised:
            Session("work").compact(history, budget_tokens=4_000)
    assert PASSWORD not in str(raised.value)
    postgres.start()
    assert Session("work").export() == HELLO


@pytest.mark.parametrize("was_committed", [False, True])
def test_a_call_that_lost_its_connection_can_be_repeated(url, monkeypatch, was_committed):
    def lose_connection_at_write(db, sql, values):
        if "write_session" in sql:
            if was_committed:
                send(db, sql, values)
            query(url, "select pg_terminate_backend(%s, 5000)", [db.info.backend_pid])
        return send(db, sql, values)

    send = database._rows
    Session("work").compact(HELLO)
    with monkeypatch.context() as patched, pytest.warns(RuntimeWarning, match="not archived yet"):
        patched.setattr(database, "_rows", lose_connection_at_write)
        Session("work").compact(LONGER)
    Session("work").compact(LONGER)
    assert Session("work").export() == LONGER
    assert query(url, "select entry from pageout.records where entry > 0 order by 1") == [(1,), (2,), (3,)]


def test_a_write_that_fails_behind_another_call_fails_its_writer(url):
    def write(connection):
        session = connection.session("work")
        with session.writing():
            session.append([{"type": "state", "key": "refused", "value": 1}])
            connection.store.note_read("work")

    Session("work").compact(HELLO)
    query(url, "alter table pageout.records add check (line not like '%refused%')")
    with pytest.raises(StoreError, match="violates check") as raised:
        Session().store.run(write)
    assert "refused" not in str(raised.value)
    assert Session("work").recall("refused") is None
    assert locks(url) == []


def test_a_worker_notices_that_the_database_went_back_in_time(url, worker):
    first, second = worker(), worker()
    Session("work", store=first).compact(HELLO)
    query(url, "create table backup as select * from pageout.sessions")
    Session("work", store=first).compact(LONGER)
    query(url, "delete from pageout.records where entry > 1")
    query(url, "delete from pageout.sessions; insert into pageout.sessions select * from backup")
    Session("work", store=second).compact([*HELLO, assistant("Bye."), user("Stay.")])

    Session("work", store=first).compact(LONGER)
    assert Session("work", store=second).export() == LONGER


def test_threads_and_nested_calls_share_one_connection(url, worker, history):
    store = worker(connections=1)

    def nest(number):
        session = Session(f"s{number % 3}", store=store)
        return store.run(lambda connection: (connection.sessions(), session.compact(history, budget_tokens=4_000)))

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(nest, range(12)))
    assert [Session(f"s{number}", store=store).export() for number in range(3)] == [history] * 3
    assert query(url, "select count(*) from pg_stat_activity where application_name = 'pageout'") == [(1,)]
    assert locks(url) == []


def test_workers_that_start_at_once_make_one_schema_and_one_session(url, worker):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda store: Session("work", store=store).compact(LONGER), [worker() for _ in range(8)]))
    assert query(url, "select count(*) from pageout.records where entry > 0") == [(3,)]
    assert query(url, "select version from pageout.versions") == [(schema.VERSION,)]
    assert query(url, "select count(*) from pg_tables where schemaname = 'public'") == [(0,)]


def test_a_killed_worker_frees_its_lock_and_holds_up_no_other_tenant(url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_LOCK], **pipes) as holder, ThreadPoolExecutor() as threads:
        assert holder.stdout.readline() == b"held\n"
        waiting = threads.submit(Session("work").compact, HELLO)
        Session("work", tenant="other").compact(LONGER)
        assert Session(tenant="other").forget_text("Go on.") == {"work": 1}
        assert not waiting.done()
        holder.kill()
    assert waiting.result().status == "unchanged"
    assert Session("work").export() == HELLO


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_connection_alone(url):
    def backend():
        return Session().store.database.value("select pg_backend_pid()")

    parents = backend()
    child = os.fork()
    if not child:
        code = 1
        try:
            Session("work").compact(HELLO)
            code = int(backend() == parents)
            Session().store.close()
        finally:
            os._exit(code)
    assert os.waitpid(child, 0)[1] == 0
    assert (backend(), Session("work").export()) == (parents, HELLO)


def test_a_newer_schema_is_refused(url, worker):
    Session("work").compact(HELLO)
    query(url, "insert into pageout.versions values (99)")
    with pytest.raises(NewerFormat, match=r"version 99.*Upgrade Pageout"):
        Session("work", store=worker()).compact(LONGER)
    assert Session("work").export() == HELLO


def test_an_upgrade_is_made_whole_or_not_at_all(url, worker, monkeypatch, tmp_path):
    Session("work").compact(HELLO)
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    monkeypatch.setattr(schema, "_MIGRATIONS", tmp_path)
    upgrade = tmp_path / f"{schema.VERSION}.sql"
    upgrade.write_text("create table pageout.later (); select 1 / 0")
    with pytest.raises(StoreError, match="division by zero"):
        Session("work", store=worker()).export()
    upgrade.write_text("create table pageout.later ()")
    assert [Session("work", store=worker()).export() for _ in range(2)] == [HELLO] * 2
    assert query(url, "select max(version) from pageout.versions") == [(schema.VERSION,)]


def test_a_role_needs_only_a_schema_of_its_own(postgres, url):
    name = url.rpartition("/")[2]
    postgres.as_superuser(f"alter database {name} owner to postgres")
    with pytest.raises(StoreError, match="permission denied"):
        Session().sessions()
    postgres.as_superuser("create schema pageout authorization pageout", name)
    assert Session().sessions() == []


def test_a_database_in_another_encoding_is_refused(postgres, monkeypatch):
    latin = postgres.new_database("encoding 'LATIN1' locale 'C' template template0")
    monkeypatch.setenv("PAGEOUT_STORE", latin)
    with pytest.raises(StoreError, match="encoding LATIN1"):
        Session().sessions()


def test_a_session_that_was_opened_for_writing_is_unlocked_though_nothing_was_written(url):
    Session().store.run(lambda connection: connection.session("work", will_write=True))
    assert locks(url) == []


def test_a_session_that_was_opened_for_writing_sees_what_its_own_thread_has_added(url):
    def write_late(connection):
        stored = connection.session("work", will_write=True)
        Session("work").compact(LONGER)
        with stored.writing():
            return stored.info.last

    assert Session().store.run(write_late) == 3
    assert locks(url) == []
