"""The agent's own `compact`, on its way from the server to the host's next hook, which is another process.

It is a file that goes once read. As a record of the archive, its `focus` would outlast `pageout forget`.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pageout.errors import StoreError
from pageout.files import write_whole
from pageout.stores.local.archive_file import file_stem

if TYPE_CHECKING:
    from pageout.session import Session

_OPTIONS = ("budget_tokens", "reserve_tokens", "keep_steps", "mode", "keep", "focus")


def leave(session: "Session", options: Mapping[str, Any]) -> None:
    from pageout.redaction.placeholders import redact

    given = {name: options[name] for name in _OPTIONS if options.get(name) is not None}
    given |= {"focus": redact(given["focus"])} if "focus" in given else {}
    try:
        write_whole(_path(session), [json.dumps(given).encode()])
    except OSError as error:
        raise StoreError(f"The request cannot be saved: {error}. Run `pageout doctor`.") from error


def is_waiting(session: "Session") -> bool:
    return _path(session).exists()


def take(session: "Session") -> dict[str, Any] | None:
    """The options of the waiting request, once."""
    if not is_waiting(session):
        return None
    saved = _path(session).read_bytes()
    _path(session).unlink()
    return dict(json.loads(saved))


def _path(session: "Session") -> Path:
    return session.settings.home / "requests" / file_stem(session.name)
