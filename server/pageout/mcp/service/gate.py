"""Lets a request in, or refuses it, before its body is read."""

import sys
import time
from http import HTTPStatus
from weakref import WeakValueDictionary

import anyio
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
from mcp.server.auth.provider import TokenVerifier
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from pageout.error_log import log_error
from pageout.mcp.service.admission import MINUTE_SECONDS, Grant
from pageout.mcp.service.client import CLIENT, Client, client_of
from pageout.mcp.service.refusals import Outage, Refusal, Unauthorised
from pageout.mcp.service.tokens import rate_limit
from pageout.monitoring.observation import observation
from pageout.protocols import Admission
from pageout.settings import Settings

# Each request that waits holds a socket, of which a process may have only a thousand.
_WAITING_FOR_EACH_TURN = 25
_BUSY_RETRY_SECONDS = 1


class Gate:
    def __init__(self, app: ASGIApp, verifier: TokenVerifier, settings: Settings) -> None:
        self._app = app
        self._backend = BearerAuthBackend(verifier)
        self._settings = settings
        self._turns: WeakValueDictionary[str, anyio.Semaphore] = WeakValueDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            client = scope[CLIENT] = await self._admit(HTTPConnection(scope))
            async with self._turn_of(client.admission.tenant):
                await self._app(scope, receive, send)
        except Refusal as refusal:
            observation().error = refusal
            await refusal.response()(scope, receive, send)
            if isinstance(refusal, Outage):
                await anyio.to_thread.run_sync(log_error, refusal, "mcp", "admission")

    async def _admit(self, request: HTTPConnection) -> Client:
        # Behind a proxy any Host header is right. DNS rebinding gains nothing, since a page has no token.
        if "origin" in request.headers:
            raise Refusal(HTTPStatus.FORBIDDEN, "This service does not serve web pages: send no Origin header.")
        grant = await self._grant(request)
        observation().tenant = grant.admission.tenant
        self._check_rate(grant.admission)
        return client_of(grant, request.headers)

    async def _grant(self, request: HTTPConnection) -> Grant:
        authenticated = await self._backend.authenticate(request)
        if authenticated is None:
            raise Unauthorised(has_token="authorization" in request.headers)
        _, user = authenticated
        grant: Grant = user.access_token
        return grant

    def _check_rate(self, admission: Admission) -> None:
        limit = rate_limit(admission.limits, self._settings)
        if limit and admission.requests > limit:
            seconds = MINUTE_SECONDS - int(time.time()) % MINUTE_SECONDS
            cause = f"This tenant's rate limit is {limit:,} requests a minute. Try again in {seconds} seconds."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, cause, {"Retry-After": str(seconds)})

    def _turn_of(self, tenant: str) -> anyio.Semaphore:
        """Tenants share the threads and connections, and each request may hold a large body."""
        at_once = self._settings.requests_at_once or sys.maxsize
        turns = self._turns.setdefault(tenant, anyio.Semaphore(at_once, fast_acquire=True))
        if not turns.value and turns.statistics().tasks_waiting >= at_once * _WAITING_FOR_EACH_TURN:
            cause = "Too many of this tenant's requests are waiting for their turn. Try again."
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, cause, {"Retry-After": str(_BUSY_RETRY_SECONDS)})
        return turns
