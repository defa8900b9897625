"""OpenCode keeps its whole history. A plugin asks Pageout, before each request, what to send in its place.

The code works on the messages of OpenCode 1, `{info, parts}`. `version2.py` and `log/version2.py` translate.
The `check` hook runs before every model call, so all that it does not need is imported where it is used.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import BadInput
from pageout.hosts.opencode import finding
from pageout.hosts.opencode.product import OPENCODE, SESSION_MARK, Product
from pageout.protocols import Caller, Host

if TYPE_CHECKING:
    from pageout.session import Session

_SESSION_IN_META = "ai.opencode/sessionID"


class OpenCode(Host):
    names_callers = True

    def __init__(self, product: Product) -> None:
        super().__init__(product.name)
        self._product = product

    def caller(self, meta: Mapping[str, Any], session: str | None) -> Caller | None:
        if not session and isinstance(meta.get(_SESSION_IN_META), str):
            session = SESSION_MARK + meta[_SESSION_IN_META]
        if not session:
            return None
        name = session.removeprefix(SESSION_MARK)
        log = finding.log_of(self._product, name)
        named_by_host = session.startswith(SESSION_MARK)
        if log or named_by_host:
            return Caller(name, log)
        return None

    def request_compaction(self, session: "Session", options: Mapping[str, Any]) -> str | None:
        from pageout.hosts.between_steps import leave_request

        return leave_request(session, options)

    def on_hook(self, event: str, payload: Mapping[str, Any]) -> Mapping[str, Any] | None:
        if event == "check":
            from pageout.hosts.opencode.check import view_still_holds

            if view_still_holds(self._product, payload):
                return None
            return {"due": True}
        if event == "request":
            from pageout.hosts.opencode.request import answer

            return answer(self._product, payload)
        raise BadInput(f"{self._product.title} has no hook {event!r}; run `pageout install {self.name}` again")

    def log_files(self) -> Iterable[Path]:
        return finding.databases(self._product)


HOST = OpenCode(OPENCODE)
