"""/healthz, and a database that hangs."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

import pytest

from support.real_hosts import wait_for
from support.service import Service

pytestmark = pytest.mark.slow

OK = (200, {"status": "ok"})
UNAVAILABLE = (503, {"status": "store unavailable"})


def health(service):
    response = service.get("/healthz")
    return response.status, response.json()


@contextmanager
def hanging(postgres):
    """New connections get no answer."""
    postmaster = int((postgres.data / "postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(postmaster, signal.SIGCONT)


def test_it_follows_the_database_from_before_its_start(own_store, postgres, postgres_url):
    postgres.stop()
    with Service(own_store, {"PAGEOUT_STORE": postgres_url}) as service:
        assert health(service) == UNAVAILABLE
        postgres.start()
        wait_for(lambda: health(service) == OK)
        postgres.stop("immediate")
        wait_for(lambda: health(service) == UNAVAILABLE)
        changes = [line["message"] for line in service.stop() if line["message"].startswith("store")]
    assert changes == ["store unavailable", "store available", "store unavailable"]


def test_it_answers_while_the_database_hangs(own_store, postgres, postgres_url):
    # With no limit on connecting, an answer cannot have waited for the check.
    with Service(own_store, {"PAGEOUT_STORE": f"{postgres_url}?connect_timeout=3600"}) as service:
        wait_for(lambda: health(service) == OK)
        with hanging(postgres):
            wait_for(lambda: health(service) == UNAVAILABLE)
            with ThreadPoolExecutor(50) as threads:
                assert list(threads.map(health, [service] * 50)) == [UNAVAILABLE] * 50
        wait_for(lambda: health(service) == OK)


def test_requests_do_not_queue_for_ever_behind_those_that_hang(own_store, postgres, postgres_url):
    with Service(own_store, {"PAGEOUT_STORE": f"{postgres_url}?connect_timeout=3600"}) as service:
        client = service.client(service.token("acme"))
        with ThreadPoolExecutor(30) as threads, hanging(postgres):
            requests = [threads.submit(client.post, "{}") for _ in range(30)]
            response = next(as_completed(requests, timeout=60)).result()
        assert response.status == 503
        assert "Try again" in response.json()["error"]["message"]
        assert client.request("tools/list")["tools"]


def test_a_local_store_that_cannot_be_made_is_unavailable(own_store):
    with Service(own_store) as service:
        own_store.write_text("a file in the folder's place")
        assert health(service) == UNAVAILABLE
        own_store.unlink()
        wait_for(lambda: health(service) == OK)
