"""Find the reader of a log's usage."""

from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec

from pageout.hosts import HOST_NAMES, package_of
from pageout.logs.log import Log
from pageout.logs.usage import Event


def usage_events(log: Log) -> Iterable[Event]:
    """Nothing, if Pageout reads no usage from this kind of log."""
    reader = f"{package_of(log.host)}.usage"
    if log.host not in HOST_NAMES or not find_spec(reader):
        return ()
    events: Iterable[Event] = import_module(reader).events(log)
    return events
