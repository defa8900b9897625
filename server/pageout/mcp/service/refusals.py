"""Why a request is not served, as its client is told."""

from http import HTTPStatus

from starlette.responses import JSONResponse

from pageout.errors import PageoutError

# MCP leaves -32000 to -32019 to implementations. The SDK's client takes the first for a closed connection.
_SERVER_ERROR = -32010
_OUTAGE_RETRY_SECONDS = 2

STORE_IS_DOWN = "The service's store cannot be used just now. Nothing was dropped. Try again, or tell its operator."


class Refusal(PageoutError):
    """Its message is for a tenant, so it holds nothing of the server: no path, address or setting's value."""

    def __init__(self, status: HTTPStatus, cause: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self._headers = headers

    def response(self) -> JSONResponse:
        """A JSON-RPC error, whose message MCP clients show. It has no id, since the request was not parsed."""
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": _SERVER_ERROR, "message": str(self)}}
        return JSONResponse(body, self.status, self._headers)


class Outage(Refusal):
    """Something that the service needs is down. The exception that it is raised from has the details."""

    def __init__(self, cause: str = STORE_IS_DOWN) -> None:
        super().__init__(HTTPStatus.SERVICE_UNAVAILABLE, cause, {"Retry-After": str(_OUTAGE_RETRY_SECONDS)})


class Unauthorised(Refusal):
    def __init__(self, has_token: bool) -> None:
        cause, challenge = "Every request needs the header `Authorization: Bearer TOKEN`.", 'Bearer realm="pageout"'
        if has_token:
            cause = "The bearer token is not valid. It may have been revoked, or have expired."
            challenge += ', error="invalid_token"'
        super().__init__(HTTPStatus.UNAUTHORIZED, cause, {"WWW-Authenticate": challenge})
