"""A store that cannot be written stops the agent only when something would have to be dropped."""

import pytest

from pageout import Pageout, StoreError
from support.histories import busywork, user
from support.stdio import ToolFailed


@pytest.fixture
def blocked(own_store):
    """A file where the archives belong."""
    own_store.mkdir(exist_ok=True)
    path = own_store / "transcripts"
    path.write_text("")
    return path


def test_a_loop_is_warned_below_the_trigger_and_stopped_at_it(blocked):
    pageout = Pageout("work", trigger_tokens=6_000, budget_tokens=3_000)
    history = [user("Go."), *busywork(2)]
    with pytest.warns(RuntimeWarning, match="not archived yet.*cannot be used"):
        assert pageout.fit(history) == history
    history += busywork(8)
    with pytest.raises(StoreError, match="Nothing was dropped"):
        pageout.fit(history)
    blocked.unlink()
    assert len(pageout.fit(history)) < len(history)
    assert pageout.session.export() == history


def test_over_mcp_too(blocked, server):
    history = [user("Go."), *busywork(2)]
    assert server.compact(history, session="work")["messages"] == history
    assert "not archived yet" in server.text("compact", messages=history, session="work")
    with pytest.raises(ToolFailed, match="Nothing was dropped"):
        server.compact(history + busywork(8), session="work", budget_tokens=3_000)
