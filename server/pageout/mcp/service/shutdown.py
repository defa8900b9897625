"""How the service stops: it turns traffic away, answers the calls in flight, and flushes. Each stage has a bound."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from types import FrameType
from typing import NoReturn

import uvicorn

from pageout.monitoring.health import Health
from pageout.monitoring.json_logs import log_event

_FLUSH_SECONDS = 5


class StoppingServer(uvicorn.Server):
    """From its making on, SIGTERM and SIGINT stop it in order."""

    def __init__(self, config: uvicorn.Config, health: Health) -> None:
        super().__init__(config)
        self._health = health
        # Once it has stopped, uvicorn raises the signal again for these handlers. The default ones would kill.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self.handle_exit)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._health.is_stopping = True
        super().handle_exit(sig, frame)

    async def main_loop(self) -> None:
        await super().main_loop()
        log_event("stopping")


def flush_and_exit(flushes: Sequence[Callable[[], None]]) -> NoReturn:
    """Run them side by side, so that a collector that is down keeps no other from finishing."""
    threads = [threading.Thread(target=flush, daemon=True) for flush in flushes]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _FLUSH_SECONDS
    for thread in threads:
        thread.join(deadline - time.monotonic())
    if any(thread.is_alive() for thread in threads):
        log_event("flush timed out", logging.WARNING)
    log_event("stopped")
    # Python would wait for the thread of a call that was given up. The store is safe to kill at any moment.
    os._exit(0)
