"""Who a request is from, and which sessions it may reach. This is all that differs between the transports."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from mcp.server.context import ServerRequestContext

from pageout.errors import BadInput
from pageout.hosts import host_named, switches
from pageout.protocols import Host
from pageout.settings import load_settings

# A host waits for the list of tools, which needs none of the store.
if TYPE_CHECKING:
    from pageout.session import Session
    from pageout.tools.calls import Reply

Context = ServerRequestContext[Any]


class Callers(Protocol):
    def host(self, context: Context) -> Host:
        """The host that sent the request."""

    def scope(self, context: Context) -> str | None:
        """The scope of a model whose session is chosen for it. None if it names its own."""

    def summariser_is_on(self) -> bool:
        """Whether `compact` may call a model's API."""

    def is_automatic(self) -> bool:
        """Whether automatic compaction is on, so that the model may be urged to compact."""

    def open_session(self, context: Context, name: str | None) -> "Session":
        """A session for a resource or a prompt. Runs in a worker thread."""

    def run(self, context: Context, tool: str, given: dict[str, Any]) -> tuple["Session", "Reply"]:
        """Run a tool on the session that the call is about. Runs in a worker thread."""


class LocalCallers:
    """The host that started this process, whose logs and folder are the user's own."""

    def __init__(self, host: str | None, scope: str | None) -> None:
        self._host_name = host
        self._scope = scope
        self._folder = _project_folder(host)

    def host(self, context: Context) -> Host:
        """The host that `--host` names, or else the one that the client says it is."""
        if self._host_name:
            return host_named(self._host_name)
        client = context.session.client_params
        if client is None:
            return host_named("")
        return host_named(client.client_info.name)

    def scope(self, context: Context) -> str | None:
        return self._scope

    def summariser_is_on(self) -> bool:
        try:
            return load_settings(project=self._folder).summariser
        except BadInput:
            # The tools must still be listed, so that a call can name the bad setting.
            return False

    def is_automatic(self) -> bool:
        return switches.is_automatic(self._host_name or "", Path(self._folder))

    def open_session(self, context: Context, name: str | None, project: str | None = None) -> "Session":
        from pageout.session import Session

        host = self.host(context)
        if not project and host.has_project:
            project = self._folder
        return Session(name, project=project, host=host.name)

    def run(self, context: Context, tool: str, given: dict[str, Any]) -> tuple["Session", "Reply"]:
        from pageout.tools import calls

        host = self.host(context)
        if self._scope:
            session = self._session(context, host, None)
            if not session.named:
                raise BadInput("The server was started with --scope, and cannot tell which conversation is calling.")
            return session, calls.run_confined(session, self._scope, host, tool, given)
        arguments = calls.checked(tool, given)
        session = self._session(context, host, arguments.session)
        return session, calls.run(session, host, arguments)

    def _session(self, context: Context, host: Host, name: str | None) -> "Session":
        caller = host.caller(context.meta or {}, name)
        if not caller:
            return self.open_session(context, name)
        if not caller.log:
            return self.open_session(context, caller.session)
        session = self.open_session(context, caller.session, caller.log.project)
        session.catch_up(caller.log)
        return session


def _project_folder(host: str | None) -> str:
    claude_project = os.environ.get("CLAUDE_PROJECT_DIR")
    if host == "claude-code" and claude_project:
        return claude_project
    return str(Path.cwd())
