"""One running service for each store and module. A test keeps to tenants of its own."""

import uuid

import pytest

from support.service import Service

STORES = ["local"]


@pytest.fixture(scope="module", params=STORES)
def start_service(request, tmp_path_factory):
    """Starts a service on an empty store."""

    def start():
        return Service(tmp_path_factory.mktemp("service") / "store")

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
