"""The ASGI application. A request to /mcp passes `Gate`, then `Bodies`, then the SDK, which asks `TenantCallers`."""

import sys
from http import HTTPStatus

import anyio
from mcp.server.auth.provider import TokenVerifier
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from pageout.errors import StoreError
from pageout.mcp.server import build_server
from pageout.mcp.service.admission import StoredTokens
from pageout.mcp.service.bodies import Bodies
from pageout.mcp.service.callers import TenantCallers
from pageout.mcp.service.gate import Gate
from pageout.projects import treat_projects_as_labels
from pageout.protocols import Tenants
from pageout.settings import Settings


def build_app(tenants: Tenants, settings: Settings) -> Starlette:
    treat_projects_as_labels()
    server = build_server(TenantCallers(tenants, settings))
    # `Bodies` has checked the size, and its repair may add to it.
    sdk = StreamableHTTPSessionManager(server, json_response=True, stateless=True, max_request_body_size=sys.maxsize)
    gate = Gate(Bodies(sdk.handle_request), _verifier(tenants, settings), settings)
    routes = [Route("/mcp", gate), Route("/mcp/", gate), Route("/healthz", _Health(tenants).answer)]
    app = Starlette(routes=routes, lifespan=lambda _: sdk.run())
    # A redirect would be built from the Host header, which nothing checks.
    app.router.redirect_slashes = False
    return app


def _verifier(tenants: Tenants, settings: Settings) -> TokenVerifier:
    if not settings.uses_jwts:
        return StoredTokens(tenants)
    from pageout.mcp.service.issuer import IssuedTokens

    return IssuedTokens(tenants, settings)


class _Health:
    """It has a thread of its own, so that it never waits for a tenant's calls."""

    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self._thread = anyio.CapacityLimiter(1)

    async def answer(self, _: Request) -> JSONResponse:
        try:
            await anyio.to_thread.run_sync(self._tenants.check, limiter=self._thread)
        except StoreError:
            return JSONResponse({"status": "unavailable"}, HTTPStatus.SERVICE_UNAVAILABLE)
        return JSONResponse({"status": "ok"})
