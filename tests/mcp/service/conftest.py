"""One running service for each store and module. A test keeps to tenants of its own."""

import uuid

import pytest

from support.service import Service

STORES = ["local"]


@pytest.fixture(scope="module", params=STORES)
def service(request, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service") / "store") as running:
        yield running


@pytest.fixture
def acme():
    """The name of a tenant that has nothing yet."""
    return f"acme-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def client(service, acme):
    return service.client(service.token(acme))
