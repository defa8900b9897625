"""The agent's own `compact`, on its way from the server to the host's next hook, which is another process."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pageout.session import Session

_KEY = "compaction request"
_OPTIONS = ("budget_tokens", "reserve_tokens", "keep_steps", "mode", "keep", "focus")


def leave(session: "Session", options: Mapping[str, Any]) -> None:
    from pageout.conversation.secrets import redact

    given = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    session.remember(_KEY, given | ({"focus": redact(given["focus"])} if "focus" in given else {}))


def is_waiting(session: "Session") -> bool:
    return session.recall(_KEY) is not None


def take(session: "Session") -> dict[str, Any] | None:
    """The options of the waiting request, once."""
    options: dict[str, Any] | None = session.recall(_KEY)
    if options is not None:
        session.remember(_KEY, None)
    return options
