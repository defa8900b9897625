import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pageout import Session
from pageout.stores.local import index
from support.histories import busywork, step
from support.histories import user as user_message
from support.postgres import Postgres
from support.real_hosts import Sandbox
from support.stdio import Server

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Most of these start several processes in each test.
SLOW = (
    "cli",
    "hosts",
    "install",
    "archive/test_damage.py",
    "wires/test_sdk_types.py",
    "test_error_log.py",
    "test_examples.py",
)


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(Path(__file__).parent / slow) for slow in SLOW):
        item.add_marker(pytest.mark.slow)
    if "postgres" in item.fixturenames:
        item.add_marker(pytest.mark.host)


def pytest_addoption(parser):
    parser.addoption("--require-hosts", action="store_true", help="Fail a test marked `host` that would be skipped.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_required = item.config.getoption("--require-hosts") and item.get_closest_marker("host")
    if is_required and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"--require-hosts allows no skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_store(tmp_path_factory, monkeypatch):
    """No test can reach the real store, its settings or a real key."""
    for name in [name for name in os.environ if name.startswith(("PAGEOUT_", "ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    store = tmp_path_factory.mktemp("pageout") / "store"
    monkeypatch.setenv("PAGEOUT_HOME", str(store))
    yield store
    index.close_idle()


@pytest.fixture(scope="session")
def postgres():
    """One server for a process's tests. A test that asks for it with `getfixturevalue` needs the mark `host`."""
    with Postgres() as running:
        yield running


@pytest.fixture
def postgres_url(postgres):
    """An empty database. The test may stop or restart the server."""
    url = postgres.new_database()
    yield url
    if not postgres.is_running:
        postgres.start()
    postgres.drop_database(url)


@pytest.fixture
def work():
    return Session("work")


@pytest.fixture
def server(own_store):
    with Server(own_store) as running:
        yield running


@pytest.fixture
def shell(tmp_path, own_store):
    """Runs the real command in a project folder, on the test's own store."""
    return Sandbox(tmp_path, PAGEOUT_HOME=str(own_store))


@pytest.fixture
def history():
    return [
        user_message("Never use green."),
        *step("Bash", {"command": "probe"}, "the replica port is 6439"),
        *busywork(20),
    ]


@pytest.fixture
def compacted(shell, history):
    """The history after `pageout compact`, as session `work` of the project."""
    return json.loads(
        shell.pageout("compact", "--session", "work", "--budget", "4000", stdin=json.dumps(history)).stdout
    )


@pytest.fixture
def user(tmp_path):
    """With spaces, a quote and non-ASCII in every path."""
    return Sandbox(tmp_path / "Zoë's café")
