import pytest

from pageout.settings import Settings
from pageout.stores import default_store
from pageout.stores.postgres import database, pool


@pytest.fixture
def url(postgres_url, monkeypatch):
    """An empty database, which the test's sessions use."""
    monkeypatch.setenv("PAGEOUT_STORE", postgres_url)
    yield postgres_url
    pool.close_all_idle()


@pytest.fixture
def worker(url, own_store):
    """Opens the store as another process would: with connections and catalogs of its own."""

    def open_(tenant="", connections=10):
        store = default_store(Settings(own_store, store=url, tenant=tenant))
        store.database = database.Database(url, connections)
        opened.append(store)
        return store

    opened = []
    yield open_
    for store in opened:
        store.close()


@pytest.fixture
def statements(monkeypatch):
    """Each statement that is sent, with its values. Each is one round trip."""
    sent = []
    send = database._rows

    def note(db, sql, values):
        sent.append((sql, values))
        return send(db, sql, values)

    monkeypatch.setattr(database, "_rows", note)
    return sent
