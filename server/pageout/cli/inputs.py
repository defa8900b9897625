"""What commands read: a file or standard input, and the project and session that they default to."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.compaction import sizes
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.hosts.readers import each_log
from pageout.hosts.sweep import wait_for_sweep
from pageout.logs.log import Log
from pageout.logs.sample import Sample
from pageout.projects import project_of
from pageout.protocols import Connection
from pageout.session import Session
from pageout.settings import Settings, load_settings
from pageout.stores import default_store
from pageout.wires import WIRES, as_messages
from pageout.wires.parts import with_base64

UNNAMED = "standard-input"
_HISTORY_KEYS = ("messages", "contents", "input")
_BESIDE_MESSAGES = (
    "system",
    "instructions",
    "systemInstruction",
    "system_instruction",
    "tools",
    "toolConfig",
    "config",
)

format_option = click.option("--format", type=click.Choice(list(WIRES)), help="The messages' format, if in doubt.")


# Older versions of click take no type argument here.
class Size(click.ParamType):  # type: ignore[type-arg]
    """A number of tokens, also as 400k, or a share of the window such as 60%."""

    name = "size"

    def __init__(self, least: int) -> None:
        self._counts = click.IntRange(min=least)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> sizes.Size:
        try:
            size = sizes.parse_size(value, "it")
        except BadInput as error:
            self.fail(str(error), param, ctx)
        if isinstance(size, str):
            return size
        return self._counts.convert(size, param, ctx)


@contextmanager
def as_file(name: str) -> Iterator[Path]:
    """Readers go over a file more than once, which a pipe does not allow."""
    if name != "-" and Path(name).is_file():
        yield Path(name).resolve()
        return
    with click.open_file(name, "rb") as stream, TemporaryDirectory(prefix="pageout-") as folder:
        path = Path(folder, UNNAMED)
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        yield path


def only_log(path: Path, fix: str) -> Log:
    log, *others = islice(each_log(path), 2)
    if others:
        raise BadInput(f"The file holds several conversations. {fix}")
    return log


@contextmanager
def scratch_session(name: str) -> Iterator[Session]:
    """For commands that must store nothing."""
    with TemporaryDirectory(prefix="pageout-") as home:
        session = Session(name, home=home, store=default_store(Settings(Path(home))))
        session.settings = replace(session.settings, secret_patterns=load_settings().secret_patterns)
        with closing(session.store):
            yield session


@dataclass
class Input:
    name: str
    messages: list[Message]
    body: dict[str, Any] | None = None
    """The request body that held the messages."""
    logged: list[Entry] = field(default_factory=list)
    """For a host's log, its entries, which say what messages cannot: who wrote each text, and when."""

    @property
    def reserve(self) -> int:
        return tokens.beside(*((self.body or {}).get(key) for key in _BESIDE_MESSAGES))

    def with_messages(self, messages: list[Message]) -> Any:
        if self.body is None:
            return with_base64(messages)
        return {**self.body, _history_key(self.body): with_base64(messages)}


def _history_key(body: dict[str, Any]) -> str:
    return next((key for key in _HISTORY_KEYS if key in body), "")


def read_history(log: Log) -> Input:
    """Messages as they are in the file, or a log as Anthropic messages. Stores nothing."""
    document = None if log.host else Sample(log.path).document
    if isinstance(document, list):
        return Input(log.session, as_messages(document))
    if document and isinstance(document.get(_history_key(document)), list):
        return Input(log.session, as_messages(document), document)
    with scratch_session(log.session) as session:
        history = archive_log(session, log)
        if log.host:
            history.logged = session.store.run(lambda connection: _current_branch(connection, session.name))
        return history


@contextmanager
def opened_log(name: str) -> Iterator[Log]:
    """The one conversation in a file or on standard input."""
    with as_file(name) as path:
        yield only_log(path, "Import it, then name one with --session.")


def archive_log(session: Session, log: Log) -> Input:
    """Import a log into a session, and give it as Anthropic messages."""
    unreadable = session.catch_up(log).unreadable
    if unreadable:
        click.echo(f"Unreadable lines skipped: {unreadable:,}", err=True)
    return Input(log.session, session.export())


def _current_branch(connection: Connection, name: str) -> list[Entry]:
    transcript = Transcript(connection, name)
    return list(transcript.walk(transcript.branch().runs))


def current_project(sessions: list[SessionInfo]) -> str | None:
    """The nearest folder, from here upwards, that has sessions or is a repository. Else this one."""
    known = {info.project for info in sessions}
    here = Path.cwd()
    store = Session().store
    for folder in (here, *here.parents):
        project = project_of(folder, store)
        if project and (project in known or (folder / ".git").exists()):
            return project
    return project_of(here, store)


def sessions_here(everywhere: bool = False) -> tuple[str | None, list[SessionInfo]]:
    """Outside a project, that is all of them."""
    sessions = [info for info in Session(project=current_project([])).sessions() if info.entry_count > 0]
    project = None if everywhere else current_project(sessions)
    if project is None:
        return None, sessions
    return project, [info for info in sessions if info.project == project]


def stored_session(name: str | None) -> Session:
    """The session named, by the start of its id at least, or else the project's newest."""
    wait_for_sweep()
    if name is None:
        project, sessions = sessions_here()
        if not sessions:
            raise BadInput(f"There is no session in {project or 'the store'} yet. `pageout sessions --all` lists all.")
        name = Session().listed(sessions)[0].info.name
        click.echo(f"Using the newest session here, {name}.", err=True)
    session = Session().other(name)
    if not session.exists():
        raise BadInput(f"There is no session {name}. `pageout sessions --all` lists them.")
    project = session.store.run(lambda connection: connection.session(session.name).info.project)
    session.settings = load_settings(project=project)
    return session
