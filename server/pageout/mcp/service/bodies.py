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
        response = await self._answer(scope, body, receive)
        await response(scope, receive, send)

    async def _answer(self, scope: Scope, body: bytes, receive: Receive) -> Response:
        # Before 2.4 the SDK may take a lone surrogate, and fail only on the reply.
        if _MAY_BE_LONE_SURROGATE.search(body) and not is_readable(body):
            return await self._ask_after_repair(scope, body, receive)
        response = await self._ask(scope, body, receive)
        if response.status_code == HTTPStatus.BAD_REQUEST and not is_readable(body):
            return await self._ask_after_repair(scope, body, receive)
        return response

    async def _ask_after_repair(self, scope: Scope, body: bytes, receive: Receive) -> Response:
        try:
            repaired = await anyio.to_thread.run_sync(repair, body)
        except BadInput as error:
            observation().error = error
            return _failed_call(body, str(error))
        response = await self._ask(scope, repaired.encode(), receive)
        response.body = surrogates.restore_in_json(bytes(response.body).decode()).encode()
        response.headers["content-length"] = str(len(response.body))
        return response

    async def _ask(self, scope: Scope, body: bytes, receive: Receive) -> Response:
        """The SDK's response to a body. It is never a stream."""
        unread = [{"type": "http.request", "body": body}]
        sent: list[Message] = []

        async def replay() -> Message:
            if unread:
                return unread.pop()
            return await receive()

        async def collect(message: Message) -> None:
            sent.append(message)

        await self._app(scope, replay, collect)
        start, *parts = sent
        content = b"".join(part.get("body", b"") for part in parts)
        return Response(content, start["status"], MutableHeaders(raw=start["headers"]))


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
