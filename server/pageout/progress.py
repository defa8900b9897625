"""Progress and cancellation for long operations, without passing a callback through every layer."""

from collections.abc import Callable
from contextvars import ContextVar

Listener = Callable[[str], None]

listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(activity: str) -> None:
    """Say what is being done. Call it only where stopping is safe: the listener cancels by raising."""
    tell = listener.get()
    if tell is not None:
        tell(activity)
