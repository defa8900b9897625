"""Run a tool call on a session. The MCP server and the helper for agent loops both come through here."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from pageout.compaction.options import Options
from pageout.conversation.notes import Note
from pageout.errors import BadInput
from pageout.operations.compact import DRIVEN_BY_LOOP
from pageout.operations.read import Page
from pageout.protocols import Host
from pageout.session import Session
from pageout.tools import manual

_OTHERS_LISTED = 8


@dataclass
class Reply:
    text: str
    structured: dict[str, Any] | None = None
    images: list[tuple[str, str]] = field(default_factory=list)


def checked(tool: str, arguments: dict[str, Any]) -> manual.Arguments:
    if tool not in manual.TOOLS:
        raise BadInput(f"There is no tool {tool[:80]!r}. The tools are {', '.join(manual.TOOLS)}.")
    model = manual.TOOLS[tool]
    try:
        # Models fill optional arguments with null or "".
        given = {
            name: value
            for name, value in arguments.items()
            if value is not None and (value != "" or name == "next_action")
        }
        return model.model_validate(given)
    except ValidationError as error:
        causes = "; ".join(f"{'.'.join(map(str, e['loc']))[:80]}: {e['msg']}" for e in error.errors()[:5])
        raise BadInput(f"Wrong arguments for {tool}. {causes}. It takes {', '.join(model.model_fields)}.") from None


def run(session: Session, host: Host, arguments: manual.Arguments) -> Reply:
    given = {name: value for name, value in arguments if name != "session" and value is not None}
    match arguments:
        case manual.PrunePreview():
            return Reply(str(session.prune_preview(**given)))
        case manual.Compact(messages=None):
            return Reply(_own_call(session, host, given))
        case manual.Compact():
            result = session.compact(**given)
            return Reply(result.line, result.structured())
        case manual.CheckpointWrite():
            return Reply(f"{session.checkpoint_write(**given)}{_pass_it_on(host)}")
        case manual.CheckpointRead():
            return Reply(_read(session, host, given))
        case _:
            found = session.transcript_search(**given)
            return Reply(str(found), images=found.images if isinstance(found, Page) else [])


def _pass_it_on(host: Host) -> str:
    """Where the host says who calls, a fork that obeyed this would write to its parent's session."""
    return "" if host.names_callers else "\nPass this session name in later calls."


def _read(session: Session, host: Host, given: dict[str, Any]) -> str:
    text = session.checkpoint_read(**given)
    if not session.named:
        return text
    if host.names_callers and not given and not session.checkpoints(1):
        others = [row.name for row in session.neighbours()[:_OTHERS_LISTED] if row.name != session.name]
        resumable = [name for name in others if Session(name).checkpoints(1)]
        text += (
            f"\nTo resume earlier work, pass one of these as `session`, newest first: {', '.join(resumable)}"
            if resumable
            else ""
        )
    return text + _pass_it_on(host)


def _own_call(session: Session, host: Host, given: dict[str, Any]) -> str:
    """The agent's own `compact`. Only its host or its loop can act on it."""
    options = Options.of(**given)
    options.kept_numbers(session.name)
    saved = (
        f"Your notes are saved as checkpoint {session.write_note(Note(summary=options.notes)).id}. "
        if options.notes.strip()
        else ""
    )
    if session.named and (reply := host.request_compaction(session, given)):
        return f"{saved}{reply}" + ("" if session.name in reply else f" Session: {session.name}")
    if session.named and session.recall(DRIVEN_BY_LOOP):
        return f"{saved}The history will be compacted when your loop next passes it to Pageout. Session: {session.name}"
    no_access = "No context was freed: this host does not let Pageout see or change the conversation."
    if not saved:
        named = f" Session: {session.name}" if session.named else ""
        return f"{no_access} To carry on in a new chat, call compact with `notes` (goal, rules, progress).{named}"
    return (
        f"{saved}{no_access} To continue with a fresh context, the user starts a new chat and asks to resume, or picks "
        f"Pageout's resume prompt; checkpoint_read then brings this back. "
        f"Pass this session name in later calls. Session: {session.name}"
    )
