"""Reports each request to /mcp once, whether it was served or refused."""

import asyncio
import time
from http import HTTPStatus
from typing import Any

from mcp.server.context import CallNext, HandlerResult
from pydantic import ValidationError
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp import MCPError
from pageout.errors import PageoutError
from pageout.mcp.callers import Context
from pageout.mcp.service.callers import OverQuota
from pageout.mcp.service.refusals import Outage, Refusal
from pageout.monitoring.observation import Observation, in_hand, observation
from pageout.monitoring.reporting import report
from pageout.tools import manual

_CUT_SHORT = "This server is stopping, and the call did not finish in time. Nothing was dropped. Try again."
# Any other name is the client's own text.
_METHODS = (
    "initialize",
    "notifications/initialized",
    "server/discover",
    "ping",
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "prompts/list",
    "prompts/get",
)
_OUTCOMES: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "unauthorized",
    HTTPStatus.FORBIDDEN: "forbidden",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "too_large",
    HTTPStatus.TOO_MANY_REQUESTS: "rate_limit",
    HTTPStatus.INTERNAL_SERVER_ERROR: "error",
    HTTPStatus.SERVICE_UNAVAILABLE: "unavailable",
}


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        seen = Observation(traceparent=Headers(scope=scope).get("traceparent", ""))
        started_ns, started = time.time_ns(), time.perf_counter()

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                seen.http_status = int(message["status"])
            await send(message)

        token = in_hand.set(seen)
        try:
            await self._app(scope, receive, send_and_note)
        except asyncio.CancelledError:
            # Only the end of the grace period cancels a request. uvicorn would answer with a bare 500.
            seen.error = outage = Outage(_CUT_SHORT)
            if seen.http_status is None:
                await outage.response()(scope, receive, send_and_note)
        except BaseException as error:
            seen.error = error
            raise
        finally:
            in_hand.reset(token)
            seen.outcome = _outcome(seen)
            report(seen, started_ns, time.perf_counter() - started)


async def observe_message(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Takes the place of the SDK's OpenTelemetry middleware, whose spans quote clients' names and error messages."""
    seen = observation()
    seen.method = _known(ctx.method, _METHODS)
    if ctx.method == "tools/call":
        seen.tool = _known((ctx.params or {}).get("name"), tuple(manual.TOOLS))
    traceparent = (ctx.meta or {}).get("traceparent")
    if isinstance(traceparent, str):
        seen.traceparent = traceparent
    try:
        return await call_next(ctx)
    except Exception as error:
        seen.error = error
        raise


def _known(name: Any, names: tuple[str, ...]) -> str:
    if name in names:
        return str(name)
    return "other"


def _outcome(seen: Observation) -> str:
    error = seen.error
    # Resources and prompts hand Pageout's errors to the SDK as its own.
    if isinstance(error, MCPError) and isinstance(error.__context__, PageoutError):
        error = error.__context__
    match error:
        case OverQuota():
            return "over_quota"
        case Refusal():
            return _OUTCOMES.get(error.status, "bad_request")
        case PageoutError() | MCPError() | ValidationError():
            return "bad_request"
        case BaseException():
            return "error"
    if seen.http_status is None:
        return "disconnected"
    if seen.http_status >= HTTPStatus.BAD_REQUEST:
        return _OUTCOMES.get(seen.http_status, "bad_request")
    return "ok"
