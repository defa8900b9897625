import asyncio

import pytest

from support.frameworks import environment_for
from support.responses_route import RESPONSES_ROUTES
from support.scripted_api import ScriptedApi


@pytest.fixture
def api(monkeypatch):
    # A framework's `run_sync` would make an event loop and leave it open for other tests.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    with ScriptedApi(routes=RESPONSES_ROUTES) as running:
        for name, value in environment_for(running).items():
            monkeypatch.setenv(name, value)
        yield running
    asyncio.set_event_loop(None)
    loop.close()
