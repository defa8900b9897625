"""The ASGI application. A request to /mcp passes `Observed`, `Gate`, `Bodies`, the SDK, then `TenantCallers`."""

import sys

from mcp.server.auth.provider import TokenVerifier
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import INTERNAL_ERROR
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.routing import Route

from mcp import MCPError
from pageout.mcp.callers import Context
from pageout.mcp.server import build_server
from pageout.mcp.service.admission import StoredTokens
from pageout.mcp.service.bodies import Bodies
from pageout.mcp.service.callers import TenantCallers
from pageout.mcp.service.gate import Gate
from pageout.mcp.service.observing import Observed, observe_message
from pageout.monitoring.health import Health
from pageout.projects import treat_projects_as_labels
from pageout.protocols import Tenants
from pageout.settings import Settings


def build_app(tenants: Tenants, settings: Settings, health: Health) -> Starlette:
    treat_projects_as_labels()
    server = build_server(TenantCallers(tenants, settings))
    server.middleware[:] = [_hide_crashes, observe_message]
    # `Bodies` has checked the size, and its repair may add to it.
    sdk = StreamableHTTPSessionManager(server, json_response=True, stateless=True, max_request_body_size=sys.maxsize)
    gate = Observed(Gate(Bodies(sdk.handle_request), _verifier(tenants, settings), settings))
    routes = [Route("/mcp", gate), Route("/mcp/", gate), Route("/healthz", health.answer)]
    app = Starlette(routes=routes, lifespan=lambda _: sdk.run())
    # A redirect would be built from the Host header, which nothing checks.
    app.router.redirect_slashes = False
    return app


async def _hide_crashes(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Before 2.4 the SDK sends the client an exception's message, which may hold a path."""
    try:
        return await call_next(ctx)
    except (MCPError, ValidationError):
        raise
    except Exception as error:
        raise MCPError(INTERNAL_ERROR, "Internal server error") from error


def _verifier(tenants: Tenants, settings: Settings) -> TokenVerifier:
    if not settings.uses_jwts:
        return StoredTokens(tenants)
    from pageout.mcp.service.issuer import IssuedTokens

    return IssuedTokens(tenants, settings)
