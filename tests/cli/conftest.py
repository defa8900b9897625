import json

import pytest

from support.histories import busywork, step, user
from support.real_hosts import Sandbox


@pytest.fixture
def shell(tmp_path, own_store):
    """Runs the real command in a project folder, on the test's own store."""
    return Sandbox(tmp_path, PAGEOUT_HOME=str(own_store))


@pytest.fixture
def history():
    return [user("Never use green."), *step("Bash", {"command": "probe"}, "the replica port is 6439"), *busywork(20)]


@pytest.fixture
def compacted(shell, history):
    """The history after `pageout compact`, as session `work` of the project."""
    return json.loads(
        shell.pageout("compact", "--session", "work", "--budget", "4000", stdin=json.dumps(history)).stdout
    )
