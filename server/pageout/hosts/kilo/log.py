"""Read Kilo's database. It has OpenCode's tables, so only its name or its place tells them apart."""

from collections.abc import Iterator

from pageout.hosts.kilo import KILO
from pageout.hosts.opencode import finding
from pageout.hosts.opencode.log.database import OpenCodeDatabase, logs_of
from pageout.logs.log import Log
from pageout.logs.sample import SQLITE_OPENING, Sample


class KiloDatabase(OpenCodeDatabase):
    host = KILO.name


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each session, if the file is Kilo's database."""
    if not sample.opening.startswith(SQLITE_OPENING):
        return
    if sample.path.name.startswith(KILO.name) or sample.path in finding.databases(KILO):
        yield from logs_of(sample, [KiloDatabase])
