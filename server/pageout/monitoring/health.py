"""`/healthz`: whether this server should be sent requests. It needs no token, and tells nothing else."""

import logging
import threading
import time
from collections.abc import Callable

import anyio
from starlette.requests import Request
from starlette.responses import JSONResponse

from pageout.monitoring.json_logs import log_event

# Below the one second that Kubernetes gives a probe by default.
_ANSWER_SECONDS = 0.8
# Until a check has taken this long, the one before it holds. A busy server is not a broken one.
_PATIENCE_SECONDS = 3
# Anyone may ask, so however many do, the store is checked no more often than this.
_FRESH_SECONDS = 0.5
_POLL_SECONDS = 0.005


class Health:
    def __init__(self, check_store: Callable[[], None]) -> None:
        self.is_stopping = False
        self._check_store = check_store
        self._is_store_up: bool | None = None
        self._is_checking = False
        self._began_at = -_FRESH_SECONDS

    async def answer(self, _: Request) -> JSONResponse:
        if self.is_stopping:
            return _reply("stopping", 503)
        if not await self._store_answers():
            return _reply("store unavailable", 503)
        return _reply("ok", 200)

    async def _store_answers(self) -> bool:
        is_stale = time.monotonic() - self._began_at >= _FRESH_SECONDS
        if is_stale and not self._is_checking:
            self._is_checking, self._began_at = True, time.monotonic()
            # Not one of the calls' threads, which may all be waiting for the store.
            threading.Thread(target=self._check, daemon=True).start()
        with anyio.move_on_after(_ANSWER_SECONDS):
            while self._is_checking:
                await anyio.sleep(_POLL_SECONDS)
        if self._is_checking and time.monotonic() - self._began_at > _PATIENCE_SECONDS:
            return False
        return bool(self._is_store_up)

    def _check(self) -> None:
        try:
            self._check_store()
        except Exception as error:
            if self._is_store_up is not False:
                log_event("store unavailable", logging.ERROR, error)
            self._is_store_up = False
        else:
            if self._is_store_up is False:
                log_event("store available")
            self._is_store_up = True
        self._is_checking = False


def _reply(status: str, code: int) -> JSONResponse:
    return JSONResponse({"status": status}, code, headers={"Cache-Control": "no-store"})
