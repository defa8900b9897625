"""What is known of the request in hand. Each part of the server adds what it learns."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass
class Observation:
    """Every text here is one of Pageout's own words, but for the tenant, which the operator or its issuer named."""

    tenant: str | None = None
    method: str | None = None
    tool: str | None = None
    outcome: str = "ok"
    http_status: int | None = None
    status: str | None = None
    """Of a `compact` with messages."""
    tokens_before: int | None = None
    tokens_after: int | None = None
    hits: int | None = None
    """Of a search by query."""
    error: BaseException | None = None
    traceparent: str = ""
    """As the client sent it. Only the ids in it are used."""

    def note_reply(self, compaction: dict[str, Any] | None, hits: int | None) -> None:
        self.hits = hits
        if compaction:
            self.status = compaction["status"]
            self.tokens_before, self.tokens_after = compaction["tokens_before"], compaction["tokens_after"]


in_hand: ContextVar[Observation] = ContextVar("in_hand")


def observation() -> Observation:
    """That of the request in hand. On standard input nobody reads it."""
    return in_hand.get(Observation())
