"""Stopping on a signal."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from support.histories import assistant, user
from support.postgres import query
from support.real_hosts import wait_for
from support.service import Refused, Service

pytestmark = pytest.mark.slow

HISTORY = [user("Move the replica."), assistant("It is on port 6439.")]


@contextmanager
def call_in_flight(service, url):
    """A `compact` that waits in the database until the block ends. Gives its future."""
    import psycopg

    client = service.client(service.token("acme"))
    with ThreadPoolExecutor(1) as thread, psycopg.connect(url) as db:
        db.execute("lock table pageout.records")
        call = thread.submit(client.compact, HISTORY, session="work")
        wait_for(lambda: query(url, "select 1 from pg_locks where not granted"))
        yield call


def is_listening(service):
    host, port = service.address.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_call_in_flight_is_answered_and_the_pool_is_closed(own_store, postgres_url, number):
    with Service(own_store, {"PAGEOUT_STORE": postgres_url}, options=["--drain", "0", "--grace", "200"]) as service:
        with call_in_flight(service, postgres_url) as call:
            service.process.send_signal(number)
            wait_for(lambda: not is_listening(service))
            assert not call.done()
        assert call.result()["messages"] == HISTORY
        assert service.process.wait() == 0
        assert [line["message"] for line in service.log()] == ["serving", "stopping", "request", "stopped"]
        assert service.session("acme", "work").export() == HISTORY
    others = "select 1 from pg_stat_activity where datname = current_database() and application_name = 'pageout'"
    wait_for(lambda: not query(postgres_url, others))
    abandoned = "select sessions_abandoned from pg_stat_database where datname = current_database()"
    assert query(postgres_url, abandoned) == [(0,)]


def test_a_call_that_outlasts_the_grace_fails_and_the_process_ends(own_store, postgres_url):
    with (
        Service(own_store, {"PAGEOUT_STORE": postgres_url}, options=["--drain", "0", "--grace", "1"]) as service,
        call_in_flight(service, postgres_url) as call,
    ):
        log = service.stop()
        with pytest.raises(Refused, match=r"503.*is stopping.*Try again"):
            call.result()
    assert [line["outcome"] for line in log if line["message"] == "request"] == ["unavailable"]


def test_while_it_drains_it_is_unhealthy_and_still_serves_until_a_second_interrupt(own_store):
    with Service(own_store, options=["--drain", "3600"]) as service:
        client = service.client(service.token("acme"))
        wait_for(lambda: service.get("/healthz").status == 200)
        service.process.terminate()
        wait_for(lambda: service.get("/healthz").status == 503)
        assert service.get("/healthz").json() == {"status": "stopping"}
        assert client.compact(HISTORY, session="work")["status"] == "unchanged"
        service.process.send_signal(signal.SIGINT)
        assert service.process.wait() == 0
        assert service.log()[-1]["message"] == "stopped"
