"""The plugin's question before most requests: does the view that it has still hold?

It sends only what the model would get, so the cost does not grow with the stored history.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from pageout.hosts.opencode import timing
from pageout.hosts.opencode.conversation import conversation_in
from pageout.hosts.opencode.product import Product
from pageout.protocols import Store
from pageout.settings import load_settings
from pageout.stores import default_store


def view_still_holds(product: Product, payload: Mapping[str, Any]) -> bool:
    """Whether nothing is due. `replaced` counts the first of `messages`, which are the view's."""
    settings = load_settings(project=payload.get("cwd"))
    store = default_store(settings)
    name = payload["session_id"]
    agent_has_asked = store.value("request", name) is not None
    if agent_has_asked or payload["stamp"] != stamp_of(store, name):
        return False
    conversation = conversation_in(payload)
    sent, replaced = conversation.history, conversation.count_in(payload["replaced"])
    settings = timing.settings_for(settings, product, payload, sent, replaced)
    return not timing.is_due(settings, payload, sent, replaced)


def stamp_of(store: Store, session: str) -> str:
    """It changes whenever the session's view may have."""
    view = store.value("view", session) or b""
    return f"{hashlib.sha256(view).hexdigest()}/{len(store.forgotten_texts())}"
