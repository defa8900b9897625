"""Gives HTTP the limits and the repair that standard input has. A sound request is parsed once, by the SDK."""

import re
from http import HTTPStatus

import anyio
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pageout import limits
from pageout.errors import BadInput
from pageout.mcp import surrogates
from pageout.mcp.repair import END_BYTES, TOO_LARGE, is_readable, repair, request_id
from pageout.mcp.service.refusals import Refusal
from pageout.monitoring.observation import observation

# A client that stalls would keep one of its tenant's turns.
_SILENT_SECONDS = 60
_MAY_BE_LONE_SURROGATE = re.compile(
    rb"""\\u[dD] (?:
        [89abAB].. (?!\\u[dD][c-fC-F])                # a first half with no second
        | [c-fC-F] (?<!\\u[dD][89abAB]..\\u[dD].)     # a second half with no first
    )""",
    re.VERBOSE,
)


class Bodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, "This service keeps no streams: use POST.", {"Allow": "POST"})
        try:
            body = await _read_body(Request(scope, receive))
        except ClientDisconnect:
            return
        # Before 2.4 the SDK may take a lone surrogate, and fail only on the reply.
        needs_repair = _MAY_BE_LONE_SURROGATE.search(body) is not None and not is_readable(body)

        async def send_unless_unreadable(message: Message) -> None:
            nonlocal needs_repair
            if message.get("status") == HTTPStatus.BAD_REQUEST:
                needs_repair = not is_readable(body)
            if not needs_repair:
                await send(message)

        if not needs_repair:
            await self._app(scope, _replaying(body, receive), send_unless_unreadable)
        if needs_repair:
            response = await self._answer_after_repair(scope, body, receive)
            await response(scope, receive, send)

    async def _answer_after_repair(self, scope: Scope, body: bytes, receive: Receive) -> Response:
        try:
            repaired = await anyio.to_thread.run_sync(repair, body)
        except BadInput as error:
            observation().error = error
            return _failed_call(body, str(error))
        sent: list[Message] = []

        async def collect(message: Message) -> None:
            sent.append(message)

        # The SDK's response is never a stream.
        await self._app(scope, _replaying(repaired.encode(), receive), collect)
        start, *parts = sent
        content = surrogates.restore_in_json(b"".join(part.get("body", b"") for part in parts).decode()).encode()
        headers = MutableHeaders(raw=start["headers"])
        headers["content-length"] = str(len(content))
        return Response(content, start["status"], headers)


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Gives a body that was read already, and then whatever else the connection has."""
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        if unread:
            return unread.pop()
        return await receive()

    return replay


async def _read_body(request: Request) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)))
    chunks = []
    size = 0
    with anyio.move_on_after(_SILENT_SECONDS) as waiting:
        async for chunk in request.stream():
            size += len(chunk)
            _check_size(size)
            chunks.append(chunk)
            waiting.deadline = anyio.current_time() + _SILENT_SECONDS
        return b"".join(chunks)
    raise Refusal(HTTPStatus.REQUEST_TIMEOUT, f"The request's body stopped for {_SILENT_SECONDS} seconds.")


def _check_size(size: int) -> None:
    if size > limits.REQUEST_BYTES:
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)


def _failed_call(body: bytes, cause: str) -> Response:
    result = {"content": [{"type": "text", "text": cause}], "isError": True, "resultType": "complete"}
    return JSONResponse({"jsonrpc": "2.0", "id": request_id(body[:END_BYTES], body[-END_BYTES:]), "result": result})
