"""One session for each of a framework's conversations."""

import secrets
from typing import Any

from pageout import limits
from pageout.archive.fingerprints import digest
from pageout.errors import BadInput
from pageout.loop import Pageout
from pageout.tools.definitions import definitions

_ID_BYTES = 16
_PREFIX_CHARS = 100


def new_id() -> str:
    """An id for a conversation that its framework does not name. It cannot be guessed."""
    return secrets.token_hex(_ID_BYTES)


class Threads:
    """Opens the `Pageout` of a thread. It holds nothing of any, so all of a service's conversations may share it."""

    def __init__(self, prefix: str, format: str, options: dict[str, Any]) -> None:
        if "session" in options:
            raise BadInput("An integration takes its session from the framework's thread. Use `prefix` to name it.")
        if "format" in options:
            raise BadInput("An integration knows its framework's format. Leave `format` out.")
        if not isinstance(prefix, str) or not prefix.isprintable() or len(prefix) > _PREFIX_CHARS:
            raise BadInput(f"prefix must be at most {_PREFIX_CHARS} printable characters.")
        self._prefix = prefix
        self._options: dict[str, Any] = options | {"format": format}
        # This also refuses a wrong option now, and not at the first model call.
        self.tools = definitions(Pageout(**options).scope)

    def open(self, thread: object) -> Pageout:
        name = f"{self._prefix}{thread}"
        can_be_a_name = name.isprintable() and name == name.strip() and len(name) <= limits.SESSION_NAME_CHARS
        if not can_be_a_name:
            name = self._prefix + digest(str(thread))
        return Pageout(name, **self._options)
