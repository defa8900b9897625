"""`pageout import`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeElapsedColumn

from pageout.archive.catch_up import CaughtUp
from pageout.cli.import_workers import MOST_WORKERS, import_log, workers_for
from pageout.cli.inputs import UNNAMED, as_file, format_option, only_log
from pageout.cli.output import count_of, json_option, print_json, say
from pageout.conversation.entry import TOO_DEEP
from pageout.errors import BadInput, StoreError
from pageout.hosts import HOST_NAMES, host_named
from pageout.hosts.readers import NoConversation, each_log
from pageout.logs import cline, copilot
from pageout.logs.log import Log
from pageout.logs.wire_file import WireFile
from pageout.session import Session

# Pageout reads the logs of these, but is not installed in them.
_OTHER_HOSTS = {"copilot": copilot.log_files, "cline": cline.log_files}
_HOSTS = (*HOST_NAMES, *_OTHER_HOSTS)
_SESSIONS_LISTED = 20


class Source(NamedTuple):
    """A file to import, which the user named or a host listed."""

    name: str
    listed_by_host: bool = False
    format: str | None = None

    @property
    def size(self) -> int:
        try:
            return Path(self.name).stat().st_size
        except OSError:
            return 0

    @property
    def is_piped(self) -> bool:
        return self.name == "-" or not Path(self.name).is_file()


class Imported(NamedTuple):
    """One session that was imported, with its new entries and unreadable lines counted."""

    session: str
    host: str | None
    file: str
    added: int
    unreadable: int


class Failure(NamedTuple):
    file: str
    error: str


@dataclass
class Outcome:
    """What became of each file."""

    sessions: list[Imported] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """A host's own files that hold no conversation, such as a session that was closed before its first prompt."""


class _Stopped(Exception):
    """Nothing more can be imported. The cause is among the failures."""


class _Job(NamedTuple):
    source: Source
    session: str
    host: str
    result: Future[CaughtUp]


class _Jobs:
    """The conversations that are being imported. They are added to the outcome in the order in which they began."""

    def __init__(self, workers: Executor, outcome: Outcome, on_imported: Callable[[int], None]) -> None:
        self._workers = workers
        self._outcome = outcome
        self._on_imported = on_imported
        self._open: deque[_Job] = deque()
        self._files: dict[str, str] = {}
        """The file from which each session was imported."""

    def start(self, source: Source, log: Log, name: str) -> None:
        # A session that has several files must read them in order.
        while any(job.session == name for job in self._open):
            self._finish_oldest()
        # Plain messages are named after their file, and files in two folders can share a name.
        if not log.host and self._files.get(name, source.name) != source.name:
            error = f"Another file was just imported as {name}. Import this one by itself, with --session."
            self._outcome.failures.append(Failure(source.name, error))
            return
        self._open.append(_Job(source, name, log.host, self._workers.submit(import_log, log, name)))
        # A log may hold its whole conversation, so only a few may wait.
        unfinished = [job.result for job in self._open if not job.result.done()]
        if len(unfinished) > MOST_WORKERS:
            wait(unfinished, return_when=FIRST_COMPLETED)
        while self._open and self._open[0].result.done():
            self._finish_oldest()

    def finish_all(self) -> None:
        while self._open:
            self._finish_oldest()

    def _finish_oldest(self) -> None:
        job = self._open.popleft()
        file = job.source.name
        try:
            added, unreadable = job.result.result()
        except StoreError as error:
            self._outcome.failures.append(Failure(file, str(error)))
            self._open.clear()
            raise _Stopped from None
        except (BadInput, OSError) as error:
            self._outcome.failures.append(_failure(file, error))
        except RecursionError:
            self._outcome.failures.append(Failure(file, TOO_DEEP))
        else:
            self._files[job.session] = file
            self._outcome.sessions.append(Imported(job.session, job.host or None, file, added, unreadable))
            self._on_imported(len(self._outcome.sessions))


@click.command("import")
@click.argument("sources", metavar="FILE...", nargs=-1, required=True)
@click.option("--session", metavar="NAME", help="Name the session. Default: the host's id for it, or the file's name.")
@format_option
@json_option
def import_logs(sources: tuple[str, ...], session: str | None, format: str | None, as_json: bool) -> None:
    """Archive hosts' logs, so that they can be searched.

    FILE is a log of Claude Code, Codex, OpenCode, Gemini CLI, pi, Hermes, Copilot CLI or Cline, a data export of
    claude.ai or ChatGPT, or messages in any format that --format lists. The format is told from the content. Give - for
    standard input, or claude-code, codex, opencode, kilo, gemini, pi, hermes, copilot or cline for all of that host's
    logs. Importing again adds only what is new.

    Exits with 1 if a file could not be imported. The other files are still imported.

    \b
    Examples:
      pageout import claude-code
      pageout import ~/Downloads/claude-export.zip
      pageout import history.json --session billing-fix
      opencode export ses_123 | pageout import -
    """
    if session is not None and (len(sources) > 1 or sources[0] in _HOSTS):
        raise click.UsageError("--session names one conversation. Give it one file, or leave it out.")
    outcome = Outcome()
    files: list[Source] = []
    for name in sources:
        files += [source._replace(format=format) for source in _files_of(name, outcome)]
    _import_files(files, session, outcome)
    if as_json:
        _print_json(outcome)
    else:
        _print_text(outcome)
    if outcome.failures:
        sys.exit(1)


def _import_files(files: list[Source], session: str | None, outcome: Outcome) -> None:
    """Import each file, and stop only if the store fails."""
    total_bytes = sum(source.size for source in files)
    with _progress_bar() as bar, workers_for(total_bytes) as workers, suppress(_Stopped):
        task = bar.add_task("Importing", total=total_bytes or None)
        jobs = _Jobs(workers, outcome, lambda count: bar.update(task, description=f"Importing session {count + 1:,}"))
        try:
            for source in files:
                _import_file(source, session, jobs, outcome)
                bar.advance(task, source.size)
            jobs.finish_all()
            _speed_up_search(outcome)
        except BrokenExecutor:
            raise StoreError("One of the importing processes was killed. Run this again to import the rest.") from None


def _speed_up_search(outcome: Outcome) -> None:
    if any(imported.added for imported in outcome.sessions):
        # All is stored and searchable by now, so a store that cannot do this has not failed the import.
        with suppress(StoreError):
            Session().speed_up_search()


def _files_of(name: str, outcome: Outcome) -> list[Source]:
    """The file of that name, or all the logs of the host of that name."""
    if name not in _HOSTS:
        return [Source(name)]
    log_files = _OTHER_HOSTS.get(name, host_named(name).log_files)
    files = [Source(str(path), listed_by_host=True) for path in log_files()]
    if not files:
        fix = "If there are any, name their files"
        if name == "claude-desktop":
            fix = "Import a data export from claude.ai"
        outcome.failures.append(Failure(name, f"No logs of this host were found. {fix}."))
    return files


def _import_file(source: Source, session: str | None, jobs: _Jobs, outcome: Outcome) -> None:
    try:
        with as_file(source.name) as path:
            try:
                _start_jobs(source, _logs_in(path, session), session, jobs)
            finally:
                if source.is_piped:
                    # Its copy is about to be removed.
                    jobs.finish_all()
    except (BadInput, OSError) as error:
        if source.listed_by_host and isinstance(error, NoConversation):
            outcome.skipped.append(source.name)
        else:
            outcome.failures.append(_failure(source.name, error))


def _failure(file: str, error: BadInput | OSError) -> Failure:
    if isinstance(error, BadInput):
        return Failure(file, str(error))
    fix = f"Give a file that you can read, or the name of a host: {', '.join(_HOSTS)}."
    return Failure(file, f"{error.strerror}. {fix}")


def _start_jobs(source: Source, logs: Iterable[Log], session: str | None, jobs: _Jobs) -> None:
    for log in logs:
        if isinstance(log, WireFile):
            log = replace(log, format=source.format)
        if session is None and log.session == UNNAMED:
            raise BadInput("These messages have no name of their own. Give them one with --session.")
        jobs.start(source, log, log.session if session is None else session)


def _logs_in(path: Path, session: str | None) -> Iterable[Log]:
    if session is None:
        return each_log(path)
    return [only_log(path, "--session names one, so leave it out.")]


def _progress_bar() -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), DownloadColumn(), TimeElapsedColumn()
    is_hidden = not sys.stderr.isatty()
    # Without `quiet`, older versions of rich end even a hidden bar with a blank line.
    return Progress(*columns, console=Console(stderr=True, quiet=is_hidden), transient=True, disable=is_hidden)


def _print_json(outcome: Outcome) -> None:
    sessions = [imported._asdict() for imported in outcome.sessions]
    failures = [failure._asdict() for failure in outcome.failures]
    print_json({"sessions": sessions, "failures": failures, "skipped": outcome.skipped})


def _print_text(outcome: Outcome) -> None:
    sessions = outcome.sessions
    for imported in sessions:
        if imported.unreadable or len(sessions) <= _SESSIONS_LISTED:
            say(f"{imported.session}: {_counts([imported])}")
    if len(sessions) > 1:
        say(f"{len(sessions):,} sessions: {_counts(sessions)}")
    if outcome.skipped:
        say(f"Files with no conversation in them: {len(outcome.skipped):,}.")
    for failure in outcome.failures:
        say(f"Error: {failure.file}: {failure.error}", err=True)


def _counts(sessions: list[Imported]) -> str:
    added = 0
    unreadable = 0
    for imported in sessions:
        added += imported.added
        unreadable += imported.unreadable
    text = count_of(added, "new entry", "new entries")
    if unreadable:
        text += f", {count_of(unreadable, 'unreadable line', 'unreadable lines')} skipped"
    return f"{text}."
