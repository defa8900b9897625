"""The SDK's `TokenVerifier`s. Each asks the store once for all that a request needs."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mcp.server.auth.provider import AccessToken
from pydantic import SkipValidation

from pageout.errors import StoreError
from pageout.mcp.service import tokens
from pageout.mcp.service.refusals import Outage
from pageout.protocols import Admission, Tenants

T = TypeVar("T")

MINUTE_SECONDS = 60
_THREADS = 8
# While the store hangs, so do the threads, and the queue for them would grow without end.
_QUEUE_SECONDS = 10


class Grant(AccessToken):
    """What a valid token allows."""

    admission: SkipValidation[Admission]
    session: str | None = None
    """The only session that it may name."""


def grant_for(admission: Admission, session: str | None = None) -> Grant:
    # Nothing needs the token again, and what is not kept cannot be logged.
    return Grant(token="", client_id=admission.tenant, scopes=[], admission=admission, session=session)


def this_minute() -> int:
    return int(time.time() // MINUTE_SECONDS)


class StoreThreads:
    """Threads for admissions alone, so that slow calls keep no other tenant waiting at the door."""

    def __init__(self) -> None:
        # anyio would take several more turns of the event loop, on every request.
        self._executor = ThreadPoolExecutor(_THREADS)

    async def run(self, ask: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                return await asyncio.wrap_future(self._executor.submit(ask))
        except (StoreError, TimeoutError) as error:
            raise Outage from error


class StoredTokens:
    """Verifies the tokens that `pageout token create` made. Nothing is cached, so a revoked one stops at once."""

    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self._threads = StoreThreads()

    async def verify_token(self, token: str) -> Grant | None:
        if not token.startswith(tokens.PREFIX):
            return None
        admission = await self._threads.run(lambda: self._tenants.admit_token(tokens.hash_of(token), this_minute()))
        if admission is None:
            return None
        return grant_for(admission)
