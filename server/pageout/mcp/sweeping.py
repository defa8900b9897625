"""When a server has the hosts' logs swept: at its start, now and then, and at its end."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pageout.error_log import log_error
from pageout.hosts.sweep_process import start_sweep

# Late enough for the reply that a host is waiting for to go out first.
_FIRST_DELAY_SECONDS = 0.1
_PAUSE_SECONDS = 300


@contextmanager
def sweeping() -> Iterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_sweep_until, args=[stopped], daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
    # The input ends when the host does, also if it was killed.
    _sweep(wait=False)


def _sweep_until(stopped: threading.Event) -> None:
    pause = _FIRST_DELAY_SECONDS
    while not stopped.wait(pause):
        _sweep(wait=True)
        pause = _PAUSE_SECONDS


def _sweep(wait: bool) -> None:
    try:
        process = start_sweep()
        if process and wait:
            process.wait()
    except Exception as error:
        log_error(error, "background", "sweep")
