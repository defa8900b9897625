"""The `Callers` of the service. The token alone decides whose store a request reaches."""

import secrets
from dataclasses import replace
from typing import Any, cast

from starlette.requests import Request

from pageout.errors import BadInput, PageoutError
from pageout.mcp.callers import Context
from pageout.mcp.service.client import CLIENT, Client
from pageout.mcp.service.served_store import ServedStore
from pageout.mcp.service.tokens import MEGABYTE, quota_bytes
from pageout.protocols import Admission, Host, Tenants
from pageout.session import Session
from pageout.settings import Settings
from pageout.tools import calls, manual

_NAME_BYTES = 16


class OverQuota(PageoutError):
    """A tenant may store no more."""


class RemoteHost(Host):
    """Any client. What it calls itself, and its `_meta`, are never looked at."""

    shares_machine = False


class TenantCallers:
    def __init__(self, tenants: Tenants, settings: Settings) -> None:
        self._tenants = tenants
        self._settings = replace(settings, for_tenants=True)
        self._host = RemoteHost("http")

    def host(self, context: Context) -> Host:
        return self._host

    def scope(self, context: Context) -> str | None:
        client = client_in(context)
        if client.admission.confined and client.session:
            return "session"
        return None

    def summariser_is_on(self) -> bool:
        return self._settings.summariser

    def is_automatic(self) -> bool:
        return self._settings.auto_compact

    def open_session(self, context: Context, name: str | None) -> Session:
        client = client_in(context)
        if not client.admission.confined:
            return self._open(client, name or client.session)
        # A URI or a prompt's argument may be an end user's choice, so it does not count as naming the session.
        return self._open(client, client.session or f"none-{secrets.token_hex(_NAME_BYTES)}")

    def run(self, context: Context, tool: str, given: dict[str, Any]) -> tuple[Session, calls.Reply]:
        client = client_in(context)
        arguments = calls.checked(tool, given)
        if _stores_something(arguments):
            self._check_quota(client.admission)
        session = self._open(client, _session_name(client, arguments.session))
        return session, calls.run(session, self._host, arguments)

    def _open(self, client: Client, name: str | None) -> Session:
        is_confined = client.admission.confined
        store = ServedStore(self._tenants.store(client.admission.tenant), only=name if is_confined else None)
        session = Session(name, project=client.project, host=self._host.name, store=store, settings=self._settings)
        if is_confined:
            return session.confined_to("session")
        return session

    def _check_quota(self, admission: Admission) -> None:
        quota = quota_bytes(admission.limits, self._settings)
        if quota and admission.used_bytes >= quota:
            raise OverQuota(
                f"This tenant stores {admission.used_bytes / MEGABYTE:,.2f} MB, and its quota is "
                f"{quota / MEGABYTE:,.2f} MB. Nothing was stored or dropped, and reading still works. "
                "Ask the service's operator to remove old sessions or to raise the quota."
            )


def client_in(context: Context) -> Client:
    client: Client = cast(Request, context.request).scope[CLIENT]
    return client


def _stores_something(arguments: manual.Arguments) -> bool:
    match arguments:
        case manual.PrunePreview():
            return False
        case manual.Compact():
            return bool(arguments.messages or arguments.notes)
    return isinstance(arguments, manual.CheckpointWrite)


def _session_name(client: Client, named: str | None) -> str | None:
    name = named or client.session
    if not client.admission.confined:
        return name
    if name is None:
        raise BadInput("This token reaches only the session that a call names. Pass `session`.")
    if client.session not in (None, name):
        raise BadInput("Only this conversation can be reached here. Leave `session` out.")
    return name
