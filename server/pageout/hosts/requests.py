"""The agent's own `compact`, on its way from the server to the host's next hook, which is another process.

It is a small value that goes once read. As a record of the archive, its `focus` would outlast `pageout forget`.
"""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageout.compaction.own_call import AGENTS_OPTIONS, allowed_budget

if TYPE_CHECKING:
    from pageout.session import Session

# The notes are stored already.
_OPTIONS = sorted({*AGENTS_OPTIONS, "reserve_tokens"} - {"notes"})


def leave(session: "Session", options: Mapping[str, Any]) -> None:
    given = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    if "focus" in given:
        given["focus"] = session.redact(given["focus"])
    session.store.put_value("request", session.name, json.dumps(given).encode())


def is_waiting(session: "Session") -> bool:
    return session.store.value("request", session.name) is not None


def take(session: "Session") -> dict[str, Any] | None:
    """The options of the waiting request, once. Its budget is held to the one in force for the window."""
    saved = session.store.take_value("request", session.name)
    if saved is None:
        return None
    given = dict(json.loads(saved))
    if "budget_tokens" in given:
        given["budget_tokens"] = allowed_budget(given["budget_tokens"], session.settings.budget_tokens)
    return given
