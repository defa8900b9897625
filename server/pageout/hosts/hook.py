"""`pageout hook HOST EVENT`: JSON in, JSON out, and exit code 0 whatever happens, since 2 blocks a host."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

from pageout.errors import BadInput

_REASON_CHARS = 300
_HASH_CHARS = 24


def main(argv: Sequence[str]) -> int:
    """Run one hook and print its reply. `argv` is what follows `pageout hook`."""
    host, event = "", ""
    payload: dict[str, Any] = {}
    try:
        # First, so that a failure to read the input is logged in the right store.
        host, event = _apply_arguments(argv)
        payload = _read_payload()
        with redirect_stdout(sys.stderr):
            reply = json.dumps(_dispatch(host, event, payload))
    except Exception as error:
        _log(error, host, event)
        reply = json.dumps(_failure_reply(error, payload))
    sys.stdout.write(reply + "\n")
    return 0


def _apply_arguments(argv: Sequence[str]) -> tuple[str, str]:
    """Move the store if `--home` is given. Returns the host and the event, both empty if the arguments are wrong."""
    match argv:
        case [host, event, "--home", home]:
            os.environ["PAGEOUT_HOME"] = home
            return host, event
        case [host, event]:
            return host, event
    return "", ""


def _read_payload() -> dict[str, Any]:
    try:
        payload = json.loads(sys.stdin.buffer.read())
    except ValueError as error:
        raise BadInput(f"the hook's input is not JSON ({error})") from None
    if not isinstance(payload, dict):
        raise BadInput("the hook's input is not a JSON object")
    return payload


def _dispatch(host: str, event: str, payload: dict[str, Any]) -> Any:
    # Imported here so that a broken adapter fails open too.
    from pageout.hosts import host_named

    if not host:
        raise BadInput("a hook is run as `pageout hook HOST EVENT [--home DIR]`")
    if event == "archive":
        from pageout.hosts.archiving import on_archive_hook

        on_archive_hook(host_named(host), payload)
        return {}
    return host_named(host).on_hook(event, payload) or {}


def _log(error: Exception, host: str, event: str) -> None:
    # A hook that succeeds does not pay for this import, and in a broken installation the import itself may fail.
    with suppress(Exception):
        from pageout.error_log import log_error

        log_error(error, "hook", event, host)


def _failure_reply(error: Exception, payload: dict[str, Any]) -> dict[str, Any]:
    """The reply that tells the user of a failure, once in a session."""
    message = str(error) or type(error).__name__
    one_line = " ".join(message.split())
    reason = one_line[:_REASON_CHARS].rstrip(".")
    sys.stderr.write(f"pageout: {reason!a}\n")
    if not _is_first_failure(str(payload.get("session_id"))):
        return {}
    # Claude Code, Codex and Gemini CLI all show `systemMessage` to the user and not to the model.
    return {"systemMessage": f"Pageout failed: {reason}. The host carries on without it. Run `pageout doctor`."}


def _is_first_failure(session: str) -> bool:
    import hashlib
    import tempfile
    from pathlib import Path

    session_hash = hashlib.sha256(ascii(session).encode()).hexdigest()[:_HASH_CHARS]
    try:
        # Not in the store, which may be the very thing that failed.
        Path(tempfile.gettempdir(), f"pageout-failed-{session_hash}").touch(mode=0o600, exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
