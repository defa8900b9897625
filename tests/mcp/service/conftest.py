"""One running service for each store and module. A test keeps to tenants of its own."""

import uuid

import pytest

from support.postgres import STORES
from support.service import Service


@pytest.fixture(scope="module", params=STORES)
def start_service(request, tmp_path_factory):
    """Starts a service on an empty store."""

    def start():
        env = {}
        if request.param == "postgres":
            env["PAGEOUT_STORE"] = request.getfixturevalue("postgres").new_database()
        return Service(tmp_path_factory.mktemp("service") / "store", env)

    return start


@pytest.fixture(scope="module")
def service(start_service):
    with start_service() as running:
        yield running


@pytest.fixture
def acme():
    """The name of a tenant that has nothing yet."""
    return f"acme-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def client(service, acme):
    return service.client(service.token(acme))
