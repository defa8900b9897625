"""Archive a host's session as far as its log goes, whether or not it ever compacts."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pageout.archive.catch_up import FOLLOWS_LOG
from pageout.archive.records import SessionInfo
from pageout.errors import BadInput
from pageout.hosts import host_named
from pageout.hosts.log_session import session_of
from pageout.hosts.readers import NoConversation, logs_in
from pageout.logs.log import Log
from pageout.projects import project_of
from pageout.protocols import Host
from pageout.session import Session


def archive_to_end(log: Log) -> None:
    """Archive what is new in a log, unless the user has turned that off. Hooks call it when a turn or session ends."""
    session = session_of(log)
    if is_archived(session, log):
        session.catch_up(log)


def on_archive_hook(host: Host, payload: Mapping[str, Any]) -> None:
    """Handle `pageout hook HOST archive`, whose input names the log by `transcript_path` or `session_id`."""
    for log in _logs_of_hook(host, payload):
        archive_to_end(log)


def catch_up_with_host(session: Session) -> None:
    """Bring a stored session to the end of its host's log, whichever host asks for it."""
    if not session.recall(FOLLOWS_LOG) or was_removed(session):
        return
    # What is archived can be read without the log.
    with suppress(BadInput, OSError):
        caller = host_named(_info_of(session).host).caller({}, session.name)
        if caller and caller.log:
            archive_to_end(caller.log)


def is_archived(session: Session, log: Log | None = None) -> bool:
    """Whether the settings have this conversation archived without being asked."""
    settings = session.settings
    return settings.auto_archive and not is_within(settings.auto_archive_except, session, log)


def is_within(folders: Iterable[str], session: Session, log: Log | None) -> bool:
    """Whether a conversation took place in one of the folders, or below it."""
    for folder in folders:
        path = Path(folder).expanduser().resolve()
        if log and log.project and Path(log.project).resolve().is_relative_to(path):
            return True
        project = project_of(path, session.store)
        if project and session.project and Path(session.project).is_relative_to(project):
            return True
    return False


def was_removed(session: Session) -> bool:
    """Whether `forget` or `gc` emptied a session, and it has not been used since."""
    info = _info_of(session)
    return info.expired > 0 and info.entry_count == 0


def _info_of(session: Session) -> SessionInfo:
    return session.store.run(lambda connection: connection.session(session.name).info)


def _logs_of_hook(host: Host, payload: Mapping[str, Any]) -> list[Log]:
    match payload:
        case {"transcript_path": str(path)} if path:
            try:
                return logs_in(Path(path))
            except (FileNotFoundError, NoConversation):
                # The session ended before its first prompt, or the host was told to keep no log.
                return []
        case {"session_id": str(session)}:
            caller = host.caller({}, session)
            if caller and caller.log:
                return [caller.log]
            return []
    raise BadInput("the hook's input has neither `transcript_path` nor `session_id`")
