"""`pageout hook HOST EVENT`: JSON in, JSON out, and exit code 0 whatever happens, since 2 blocks a host."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any

from pageout.errors import BadInput

_REASON_CHARS = 300


def main(argv: Sequence[str]) -> int:
    """`argv` is what follows `pageout hook`."""
    payload: dict[str, Any] = {}
    try:
        payload = _read_payload()
        with redirect_stdout(sys.stderr):
            reply = json.dumps(_dispatch(argv, payload) or {})
    except Exception as error:
        reply = json.dumps(_failure(error, payload))
    sys.stdout.write(reply + "\n")
    return 0


def _read_payload() -> dict[str, Any]:
    try:
        payload = json.loads(sys.stdin.buffer.read())
    except ValueError as error:
        raise BadInput(f"the hook's input is not JSON ({error})") from None
    if not isinstance(payload, dict):
        raise BadInput("the hook's input is not a JSON object")
    return payload


def _dispatch(argv: Sequence[str], payload: dict[str, Any]) -> Any:
    # Imported here so that a broken adapter fails open too.
    from pageout.hosts import host_named

    match argv:
        case [host, event, "--home", home]:
            os.environ["PAGEOUT_HOME"] = home
        case [host, event]:
            pass
        case _:
            raise BadInput("a hook is run as `pageout hook HOST EVENT [--home DIR]`")
    return host_named(host).on_hook(event, payload)


def _failure(error: Exception, payload: dict[str, Any]) -> dict[str, Any]:
    """Claude Code, Codex and Gemini CLI all show `systemMessage` to the user and not to the model."""
    reason = " ".join((str(error) or type(error).__name__).split())[:_REASON_CHARS].rstrip(".")
    sys.stderr.write(f"pageout: {reason!a}\n")
    if not _is_first_failure(str(payload.get("session_id"))):
        return {}
    return {"systemMessage": f"Pageout failed: {reason}. The host carries on without it. Run `pageout doctor`."}


def _is_first_failure(session: str) -> bool:
    import hashlib
    import tempfile
    from pathlib import Path

    # Not in the store, which may be the very thing that failed.
    name = f"pageout-failed-{hashlib.sha256(ascii(session).encode()).hexdigest()[:24]}"
    try:
        Path(tempfile.gettempdir(), name).touch(mode=0o600, exist_ok=False)
    except OSError as error:
        return not isinstance(error, FileExistsError)
    return True
