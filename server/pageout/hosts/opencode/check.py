"""The plugin's question before most requests: does the view that it has still hold?

It sends only what the model would get, so the cost does not grow with the stored history.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from pageout.hosts.opencode import sizing
from pageout.hosts.opencode.conversation import conversation_in
from pageout.protocols import Store
from pageout.settings import load_settings
from pageout.stores import default_store


def view_still_holds(payload: Mapping[str, Any]) -> bool:
    """Whether nothing is due. `replaced` counts the first of `messages`, which are the view's."""
    settings = load_settings()
    store = default_store(settings)
    name = payload["session_id"]
    agent_has_asked = store.value("request", name) is not None
    if agent_has_asked or payload["stamp"] != stamp_of(store, name):
        return False
    conversation = conversation_in(payload)
    history = conversation.history
    return not sizing.is_due(history, conversation.count_in(payload["replaced"]), sizing.factor_for(history), settings)


def stamp_of(store: Store, session: str) -> str:
    """It changes whenever the session's view may have."""
    view = store.value("view", session) or b""
    return f"{hashlib.sha256(view).hexdigest()}/{len(store.forgotten_texts())}"
