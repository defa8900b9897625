"""Run a call in a thread, so that it blocks no other, with progress and cancellation."""

import time
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any, TypeVar

import anyio

from pageout import progress

T = TypeVar("T")
_QUIET_SECONDS = 0.25


class _Abandoned(BaseException):
    """Stops the work of a cancelled call. Not an `Exception`, so that no handler on the way catches it."""


async def in_thread(
    work: Callable[[], T], report: Callable[[float, float | None, str], Coroutine[Any, Any, None]]
) -> T:
    """Return the result of `work`. Once cancelled, the work stops at its next `progress.report`."""
    report_numbers = count(1)
    last_report = time.monotonic()
    cancelled = False

    def listen(activity: str) -> None:
        nonlocal last_report
        if cancelled:
            raise _Abandoned
        if time.monotonic() - last_report > _QUIET_SECONDS:
            last_report = time.monotonic()
            anyio.from_thread.run(report, next(report_numbers), None, activity)

    token = progress.listener.set(listen)
    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
    finally:
        cancelled = True
        progress.listener.reset(token)
