"""`pageout import`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeElapsedColumn

from pageout.cli.inputs import UNNAMED, as_file, format_option, only_log
from pageout.cli.output import json_option, print_json, say
from pageout.errors import BadInput, StoreError
from pageout.hosts import HOST_NAMES, host_named
from pageout.hosts.readers import NoConversation, each_log
from pageout.logs.log import Log
from pageout.logs.wire_file import WireFile
from pageout.session import Session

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


@click.command("import")
@click.argument("sources", metavar="FILE...", nargs=-1, required=True)
@click.option("--session", metavar="NAME", help="Name the session. Default: the host's id for it, or the file's name.")
@format_option
@json_option
def import_logs(sources: tuple[str, ...], session: str | None, format: str | None, as_json: bool) -> None:
    """Archive hosts' logs, so that they can be searched.

    FILE is a log of Claude Code, Codex, OpenCode, Gemini CLI or pi, a claude.ai data export, or messages in any
    format that --format lists. The format is told from the content. Give - for standard input, or claude-code,
    codex, opencode, gemini or pi for all of that host's logs. Importing again adds only what is new.

    Exits with 1 if a file could not be imported. The other files are still imported.

    \b
    Examples:
      pageout import claude-code
      pageout import ~/Downloads/claude-export.zip
      pageout import history.json --session billing-fix
      opencode export ses_123 | pageout import -
    """
    if session is not None and (len(sources) > 1 or sources[0] in HOST_NAMES):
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
    """Import each file in turn, and stop only if the store fails."""
    total_bytes = sum(source.size for source in files)
    with _progress_bar() as bar:
        task = bar.add_task("Importing", total=total_bytes or None)
        for source in files:
            try:
                for imported in _import_file(source, session, outcome):
                    outcome.sessions.append(imported)
                    bar.update(task, description=f"Importing session {len(outcome.sessions) + 1:,}")
            except StoreError as error:
                outcome.failures.append(Failure(source.name, str(error)))
                break
            bar.advance(task, source.size)


def _files_of(name: str, outcome: Outcome) -> list[Source]:
    """The file of that name, or all the logs of the host of that name."""
    if name not in HOST_NAMES:
        return [Source(name)]
    paths = host_named(name).log_files()
    files = [Source(str(path), listed_by_host=True) for path in paths]
    if not files:
        fix = "If there are any, name their files"
        if name == "claude-desktop":
            fix = "Import a data export from claude.ai"
        outcome.failures.append(Failure(name, f"No logs of this host were found. {fix}."))
    return files


def _import_file(source: Source, session: str | None, outcome: Outcome) -> Iterator[Imported]:
    try:
        with as_file(source.name) as path:
            for log in _logs_in(path, session):
                if isinstance(log, WireFile):
                    log = replace(log, format=source.format)
                try:
                    yield _import_log(log, source, _name_for(log, source, session, outcome))
                except BadInput as error:
                    outcome.failures.append(Failure(source.name, str(error)))
    except BadInput as error:
        if source.listed_by_host and isinstance(error, NoConversation):
            outcome.skipped.append(source.name)
        else:
            outcome.failures.append(Failure(source.name, str(error)))
    except OSError as error:
        fix = f"Give a file that you can read, or the name of a host: {', '.join(HOST_NAMES)}."
        outcome.failures.append(Failure(source.name, f"{error.strerror}. {fix}"))


def _logs_in(path: Path, session: str | None) -> Iterable[Log]:
    if session is None:
        return each_log(path)
    return [only_log(path, "--session names one, so leave it out.")]


def _name_for(log: Log, source: Source, session: str | None, outcome: Outcome) -> str:
    if session is not None:
        return session
    if log.session == UNNAMED:
        raise BadInput("These messages have no name of their own. Give them one with --session.")
    # Plain messages are named after their file, and files in two folders can share a name.
    if not log.host and _is_name_taken(log.session, source, outcome):
        raise BadInput(f"Another file was just imported as {log.session}. Import this one by itself, with --session.")
    return log.session


def _is_name_taken(name: str, source: Source, outcome: Outcome) -> bool:
    return any(imported.session == name and imported.file != source.name for imported in outcome.sessions)


def _import_log(log: Log, source: Source, name: str) -> Imported:
    session = Session(name, project=log.project, host=log.host)
    caught_up = session.catch_up(log)
    session.index_words()
    return Imported(name, log.host or None, source.name, caught_up.added, caught_up.unreadable)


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
    text = _count(added, "new entry", "new entries")
    if unreadable:
        text += f", {_count(unreadable, 'unreadable line', 'unreadable lines')} skipped"
    return f"{text}."


def _count(number: int, singular: str, plural: str) -> str:
    if number == 1:
        return f"1 {singular}"
    return f"{number:,} {plural}"
