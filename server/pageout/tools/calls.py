"""Run a tool call on a session. The MCP server and the helper for agent loops both come through here."""

from dataclasses import dataclass, field
from typing import Any

from pageout.compaction.options import Options
from pageout.conversation.notes import Note
from pageout.errors import BadInput
from pageout.hosts.archiving import catch_up_with_host
from pageout.operations.compact import DRIVEN_BY_LOOP
from pageout.operations.read import Page
from pageout.operations.read_checkpoint import offer_other_sessions
from pageout.protocols import Host
from pageout.session import Session
from pageout.tools import definitions, manual
from pageout.validation import validated

_NAME_CHARS = 80
# Gemini CLI adds this to every tool's schema for its own use, and passes it on.
_ADDED_BY_HOSTS = ("wait_for_previous",)
_PASS_IT_ON = "Pass this session name in later calls."
_NO_ACCESS = "No context was freed: this host does not let Pageout see or change the conversation."


@dataclass
class Reply:
    text: str
    structured: dict[str, Any] | None = None
    images: list[tuple[str, str]] = field(default_factory=list)
    hits: int | None = None
    """How many a search by query shows."""


def checked(tool: str, arguments: dict[str, Any]) -> manual.Arguments:
    if tool not in manual.TOOLS:
        raise BadInput(f"There is no tool {tool[:_NAME_CHARS]!r}. The tools are {', '.join(manual.TOOLS)}.")
    given = {}
    for name, value in arguments.items():
        # Models fill optional arguments with null or "".
        is_left_empty = value is None or (value == "" and name != "next_action")
        if not is_left_empty and name not in _ADDED_BY_HOSTS:
            given[name] = value
    return validated(manual.TOOLS[tool], given, tool)


def run(session: Session, host: Host, arguments: manual.Arguments) -> Reply:
    given = {name: value for name, value in arguments if name != "session" and value is not None}
    if arguments.session and isinstance(arguments, definitions.READERS):
        # It may be the start of an id.
        session = session.other(session.name)
    match arguments:
        case manual.PrunePreview():
            return Reply(str(session.prune_preview(**given)))
        case manual.Compact(messages=None):
            return Reply(_own_call(session, host, given))
        case manual.Compact(messages=[]):
            # Models fill an optional list with [], and a loop may have no history yet. The reply serves both.
            text = _own_call(session, host, {name: given[name] for name in given if name != "messages"})
            return Reply(text, session.compact([]).structured())
        case manual.Compact():
            result = session.compact(**given)
            return Reply(result.line, result.structured())
        case manual.CheckpointWrite():
            return Reply(f"{session.checkpoint_write(**given)}{_pass_it_on(host)}")
        case manual.CheckpointRead():
            return Reply(_read(session, host, given))
        case _:
            found = session.transcript_search(**given)
            if isinstance(found, Page):
                return Reply(str(found), images=found.images)
            return Reply(str(found), hits=len(found.hits))


def run_confined(own: Session, scope: str, host: Host, tool: str, given: dict[str, Any]) -> Reply:
    """Run the call of a model whose session is chosen for it. It reads within `scope`, and writes only to its own."""
    arguments = checked(tool, {name: value for name, value in given.items() if name not in definitions.CALLERS_OWN})
    session = own.confined_to(scope)
    if arguments.session not in (None, own.name):
        if not isinstance(arguments, definitions.READERS):
            raise BadInput(f"{tool} works only on this conversation. Leave `session` out.")
        session = session.other(str(arguments.session))
    reply = run(session, host, arguments)
    # Once a session holds a note, a later history must not give it another name.
    if session.name == own.name and session.named and not own.named:
        own.named = own.exists()
    return reply


def _pass_it_on(host: Host) -> str:
    """Where the host says who calls, a fork that obeyed this would write to its parent's session."""
    if host.names_callers:
        return ""
    return f"\n{_PASS_IT_ON}"


def _read(session: Session, host: Host, given: dict[str, Any]) -> str:
    if session.named and not given and host.shares_machine:
        catch_up_with_host(session)
    text = session.checkpoint_read(**given)
    if not session.named:
        return text
    if host.names_callers and not given and not session.checkpoints(1):
        text += _offer_to_resume(session)
    return text + _pass_it_on(host)


def _offer_to_resume(session: Session) -> str:
    others = [info for info in session.neighbours() if info.name != session.name]
    return offer_other_sessions(session.listed(others))


def _own_call(session: Session, host: Host, given: dict[str, Any]) -> str:
    """The agent's own `compact`. Only its host or its loop can act on it."""
    options = Options.of(**given)
    options.kept_numbers(session.name)
    # As numbers, since a size may have been given as "20k".
    given = {name: getattr(options, name) for name in given}
    sentences = []
    if options.notes.strip():
        sentences.append(f"Your notes are saved as checkpoint {session.write_note(Note(summary=options.notes)).id}.")
    sentences.append(_what_happens_next(session, host, given, has_notes=bool(sentences)))
    if session.named:
        sentences.append(f"Session: {session.name}")
    return " ".join(sentences)


def _what_happens_next(session: Session, host: Host, given: dict[str, Any], has_notes: bool) -> str:
    if session.named:
        hosts_reply = host.request_compaction(session, given)
        if hosts_reply:
            return hosts_reply
        if session.recall(DRIVEN_BY_LOOP):
            return "The history will be compacted when your loop next passes it to Pageout."
    if not has_notes:
        return f"{_NO_ACCESS} To carry on in a new chat, call compact with `notes` (goal, rules, progress)."
    return (
        f"{_NO_ACCESS} To continue with a fresh context, the user starts a new chat and asks to resume, or picks "
        f"Pageout's resume prompt; checkpoint_read then brings this back. {_PASS_IT_ON}"
    )
