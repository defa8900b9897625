"""What a request's token and headers say of its client."""

from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import Headers

from pageout.mcp.service.admission import Grant
from pageout.mcp.service.refusals import Refusal
from pageout.protocols import Admission

CLIENT = "pageout.client"
"""Its key in a request's ASGI scope."""

_DEFAULT_PROJECT = "default"
_HEADER_CHARS = 200


@dataclass(frozen=True)
class Client:
    admission: Admission
    project: str
    """A label within the tenant, and never a folder."""
    session: str | None
    """The session of a call that names none. With a confined token, no call may name another."""


def client_of(grant: Grant, headers: Headers) -> Client:
    project = _label(headers, "Pageout-Project")
    session = _label(headers, "Pageout-Session")
    if grant.session and session not in (None, grant.session):
        raise Refusal(HTTPStatus.FORBIDDEN, "This token is for another session than Pageout-Session names.")
    return Client(grant.admission, project or _DEFAULT_PROJECT, grant.session or session)


def _label(headers: Headers, name: str) -> str | None:
    """An empty one is refused: it is most likely a variable that was not set, and was meant to confine."""
    values = headers.getlist(name)
    if not values:
        return None
    # Starlette reads headers as Latin-1.
    label = values[0].encode("latin-1").decode(errors="surrogateescape")
    if len(values) > 1 or not 0 < len(label) <= _HEADER_CHARS or not label.isprintable():
        cause = f"{name} must be given once, as 1 to {_HEADER_CHARS} printable characters in UTF-8."
        raise Refusal(HTTPStatus.BAD_REQUEST, cause)
    return label
