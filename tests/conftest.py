import os

import pytest
from hypothesis import HealthCheck, settings

from pageout import Session
from pageout.store import index
from support.stdio import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_store(tmp_path_factory, monkeypatch):
    """No test can reach the real store, its settings or a real key."""
    for name in [name for name in os.environ if name.startswith(("PAGEOUT_", "ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    store = tmp_path_factory.mktemp("pageout") / "store"
    monkeypatch.setenv("PAGEOUT_HOME", str(store))
    yield store
    index.close_idle()


@pytest.fixture
def work():
    return Session("work")


@pytest.fixture
def server(own_store):
    with Server(own_store) as running:
        yield running
